#include <algorithm>

#include "heapfile/io/files.h"
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/tablespace/tablespace_records.h"

namespace walkit {
namespace {

void redo_tablespace_create(const TablespaceCreate& create, const Record& /*record*/,
                            ClusterState& state) {
    DataDirectory& directory = state.directory();
    FileSystem& fs = directory.fs();
    if (create.location.empty()) {
        state.hooks.before_write();
        make_directories(fs, directory.tablespace_path(create.tablespace));
        return;
    }
    const std::string location = writable_location(create, directory);
    state.hooks.before_write();
    state.storage().flush();
    make_directories(fs, location);
    fs.copy_ownership(directory.root(), location);
    make_directories(fs, join_path(location, tablespace_version_name(directory.version())));
    directory.link_tablespace(create.tablespace, location);
}

/// A run that repeats a drop may find that a later tablespace has moved into the same place.
bool location_is_shared(Oid tablespace, const DataDirectory& directory) {
    FileSystem& fs = directory.fs();
    const std::string location = fs.real_path(directory.tablespace_link(tablespace));
    return std::ranges::any_of(directory.tablespaces(), [&](Oid other) {
        return other != tablespace && fs.real_path(directory.tablespace_link(other)) == location;
    });
}

void redo_tablespace_drop(const TablespaceDrop& drop, const Record& /*record*/,
                          ClusterState& state) {
    DataDirectory& directory = state.directory();
    FileSystem& fs = directory.fs();
    const std::string path = directory.tablespace_path(drop.tablespace);
    state.hooks.before_write();
    state.storage().flush();

    const std::string link = directory.tablespace_link(drop.tablespace);
    if (location_is_shared(drop.tablespace, directory)) {
        fs.remove(link);
        state.sync_later(link);
        return;
    }

    // Files that no record removed are not ours to delete: the server leaves them too.
    bool is_empty = true;
    for (const DirectoryEntry& entry : fs.list(path)) {
        const std::string database = join_path(path, entry.name);
        if (entry.kind == FileKind::directory && fs.list(database).empty()) {
            fs.remove(database);
        } else {
            is_empty = false;
        }
    }
    if (!is_empty) {
        state.sync_later(path);
        state.hooks.warn(fmt::format(R"(tablespace {} was dropped, but files remain in "{}")",
                                     drop.tablespace, path));
        return;
    }
    if (fs.remove(path)) {
        fs.sync_directory(link);
    }
    const std::optional<FileStatus> status = fs.status(link, Links::keep);
    if (status && (status->kind == FileKind::link || fs.list(link).empty())) {
        fs.remove(link);
        state.sync_later(link);
    }
}

}  // namespace

RecordTypes tablespace_record_types() {
    static constexpr std::array types{
        barrier_record_type<TablespaceCreate, redo_tablespace_create>(tablespace_opcode::create,
                                                                      "CREATE"),
        barrier_record_type<TablespaceDrop, redo_tablespace_drop>(tablespace_opcode::drop, "DROP"),
    };
    return types;
}

}  // namespace walkit
