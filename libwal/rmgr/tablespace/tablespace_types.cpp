// The records that create and remove a tablespace's link and directory.
#include "heapfile/io/files.h"
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

Oid read_user_tablespace(Cursor& in) {
    const auto tablespace = in.read<Oid>();
    if (tablespace == Oid::invalid || tablespace == default_tablespace ||
        tablespace == global_tablespace) {
        throw DataError("{} cannot be the OID of a user's tablespace", tablespace);
    }
    return tablespace;
}

struct TablespaceCreate {
    Oid tablespace;
    /// A path on the machine that wrote the record; empty for a directory inside pg_tblspc.
    std::string_view location;

    static TablespaceCreate decode(const Record& record) {
        MainData in(record);
        return in.finish(TablespaceCreate{read_user_tablespace(in), in.read_c_string()});
    }

    void describe(const Record& /*record*/, TextBuffer& out) const {
        out.put(tablespace, " \"", location, '"');
    }

    void write_fields(JsonWriter& json) const {
        json.field("tablespace", tablespace);
        json.field("location", location);
    }
};

struct TablespaceDrop {
    Oid tablespace;

    static TablespaceDrop decode(const Record& record) {
        MainData in(record);
        return in.finish(TablespaceDrop{read_user_tablespace(in)});
    }

    void describe(const Record& /*record*/, TextBuffer& out) const { out.put(tablespace); }
    void write_fields(JsonWriter& json) const { json.field("tablespace", tablespace); }
};

void redo_tablespace_create(const TablespaceCreate& create, const Record& /*record*/,
                            ClusterState& state) {
    DataDirectory& directory = state.directory();
    FileSystem& fs = directory.fs();
    if (create.location.empty()) {
        state.hooks.before_write();
        make_directories(fs, directory.tablespace_path(create.tablespace));
        return;
    }
    if (!create.location.starts_with('/')) {
        throw DataError(R"(the location "{}" is not an absolute path)", create.location);
    }
    const std::string location = directory.writable_location(
        std::string(create.location), fmt::format("tablespace {}", create.tablespace));
    state.hooks.before_write();
    state.storage().flush();
    make_directories(fs, location);
    fs.copy_ownership(directory.root(), location);
    make_directories(fs, join_path(location, tablespace_version_name(directory.version())));
    directory.link_tablespace(create.tablespace, location);
}

void redo_tablespace_drop(const TablespaceDrop& drop, const Record& /*record*/,
                          ClusterState& state) {
    DataDirectory& directory = state.directory();
    FileSystem& fs = directory.fs();
    const std::string path = directory.tablespace_path(drop.tablespace);
    state.hooks.before_write();
    state.storage().flush();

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
    const std::string link = directory.tablespace_link(drop.tablespace);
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
        barrier_record_type<TablespaceCreate, redo_tablespace_create>(0x00, "CREATE"),
        barrier_record_type<TablespaceDrop, redo_tablespace_drop>(0x10, "DROP"),
    };
    return types;
}

}  // namespace walkit
