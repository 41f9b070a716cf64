#include "heapfile/cluster/replication_slots.h"
#include "heapfile/io/files.h"
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/database/database_records.h"
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

/// A directory may be missing only because a later record has removed it already.
void restore_directory(const std::string& path, const Record& record, ClusterState& state) {
    FileSystem& fs = state.directory().fs();
    if (fs.exists(path)) {
        return;
    }
    if (state.hooks.is_consistent(record.lsn)) {
        throw DataError(R"(the directory "{}" is missing)", path);
    }
    make_directories(fs, path);
}

/// The server copies no empty directory, and only a database's main one has a PG_VERSION.
bool source_has_gone(FileSystem& fs, const std::string& from, const std::string& to) {
    return !fs.exists(join_path(from, "PG_VERSION")) &&
           (fs.exists(join_path(to, "PG_VERSION")) || fs.list(from).empty());
}

void redo_database_copy(const DatabaseCopy& copy, const Record& record, ClusterState& state) {
    DataDirectory& directory = state.directory();
    FileSystem& fs = directory.fs();
    const std::string from = directory.database_path(copy.source_tablespace, copy.source_database);
    const std::string to = directory.database_path(copy.tablespace, copy.database);

    state.hooks.before_write();
    state.storage().forget_database(copy.database, copy.tablespace);
    state.storage().flush();
    restore_directory(parent_path(to), record, state);
    restore_directory(from, record, state);
    if (!state.hooks.is_consistent(record.lsn) && !fs.exists(join_path(from, "PG_VERSION"))) {
        state.doubtful_databases.insert(copy.database);
    }
    if (source_has_gone(fs, from, to)) {
        // A later record has removed it, so what is at the destination is all that there is.
        fs.make_directory(to);
    } else {
        remove_tree(fs, to);
        fs.make_directory(to);
        for (const DirectoryEntry& entry : fs.list(from)) {
            if (entry.kind == FileKind::regular) {
                copy_file(fs, join_path(from, entry.name), join_path(to, entry.name));
            }
        }
    }
    state.sync_later(to);
    // The server makes a whole checkpoint before it lets the source change again.
    state.request_restartpoint(record.end_lsn);
}

void redo_database_create(const DatabaseCreate& create, const Record& record, ClusterState& state) {
    DataDirectory& directory = state.directory();
    const std::string path = directory.database_path(create.tablespace, create.database);
    state.hooks.before_write();
    restore_directory(parent_path(path), record, state);
    directory.fs().make_directory(path);
    write_file(directory.fs(), join_path(path, "PG_VERSION"),
               as_bytes(fmt::format("{}\n", record.version)));
    state.sync_later(path);
}

void redo_database_drop(const DatabaseDrop& drop, const Record& /*record*/, ClusterState& state) {
    DataDirectory& directory = state.directory();
    state.hooks.before_write();
    state.storage().forget_database(drop.database, std::nullopt);
    for (const std::string& slot : logical_slots(directory, drop.database)) {
        remove_replication_slot(directory, slot);
    }
    for (const Oid tablespace : drop.tablespaces) {
        const std::string path = directory.database_path(tablespace, drop.database);
        remove_tree(directory.fs(), path);
        state.sync_later(path);
    }
}

}  // namespace

RecordTypes database_record_types() {
    using enum PgVersion;
    static constexpr std::array types{
        barrier_record_type<DatabaseCopy, redo_database_copy>(0x00, "CREATE", v13, v14),
        barrier_record_type<DatabaseDrop, redo_database_drop>(0x10, "DROP", v13, v14),
        barrier_record_type<DatabaseCopy, redo_database_copy>(0x00, "CREATE_FILE_COPY", v15),
        barrier_record_type<DatabaseCreate, redo_database_create>(0x10, "CREATE_WAL_LOG", v15),
        barrier_record_type<DatabaseDrop, redo_database_drop>(0x20, "DROP", v15),
    };
    return types;
}

}  // namespace walkit
