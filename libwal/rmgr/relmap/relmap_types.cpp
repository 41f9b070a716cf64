#include "heapfile/cluster/relation_map.h"
#include "heapfile/io/files.h"
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/relmap/relmap_records.h"

namespace walkit {
namespace {

void redo_relation_map(const RelationMapUpdate& update, const Record& /*record*/,
                       ClusterState& state) {
    DataDirectory& directory = state.directory();
    const std::string path = relation_map_path(directory, update.tablespace, update.database);
    state.hooks.before_write();
    // The directory is missing if a later record drops the database.
    make_directories(directory.fs(), parent_path(path));
    replace_file(directory.fs(), path, update.file);
}

}  // namespace

RecordTypes relmap_record_types() {
    static constexpr std::array types{
        barrier_record_type<RelationMapUpdate, redo_relation_map>(0x00, "UPDATE"),
    };
    return types;
}

}  // namespace walkit
