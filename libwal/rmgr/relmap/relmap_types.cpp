// The record that replaces a relation map.
#include "heapfile/cluster/relation_map.h"
#include "heapfile/io/files.h"
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

struct RelationMapUpdate {
    Oid database;
    Oid tablespace;
    ByteVector file;
    PgVersion version;

    static RelationMapUpdate decode(const Record& record) {
        MainData in(record);
        return in.finish(RelationMapUpdate{
            in.read<Oid>(), in.read<Oid>(),
            seal_relation_map(in.read_counted<Byte>().bytes(), record.version), record.version});
    }

    void describe(const Record& /*record*/, TextBuffer& out) const {
        out.put("database ", database, " tablespace ", tablespace, " size ", file.size());
    }

    void write_fields(JsonWriter& json) const {
        json.field("database", database);
        json.field("tablespace", tablespace);
        json.begin_array("mappings");
        for (const RelationMap::Entry& entry : RelationMap::decode(file, version).entries) {
            json.begin_object();
            json.field("relation", entry.relation);
            json.field("relfilenode", entry.file_number);
            json.end_object();
        }
        json.end_array();
    }
};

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
