#include "heapfile/cluster/replication_slots.h"

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {

std::vector<std::string> logical_slots(const DataDirectory& directory,
                                       std::optional<Oid> database) {
    // A slot's state opens with four 4-byte fields and its name.
    constexpr std::size_t database_at = 16 + 64;
    std::vector<std::string> names;
    for (const DirectoryEntry& entry : directory.fs().list(directory.path("pg_replslot"))) {
        if (entry.kind != FileKind::directory || entry.name.ends_with(".tmp")) {
            continue;
        }
        const std::string path = directory.path("pg_replslot/" + entry.name + "/state");
        const ByteVector state = read_file(directory.fs(), path, 8192);
        if (state.size() < database_at + sizeof(Oid)) {
            throw DataError(R"("{}" is cut short: it has {} bytes)", path, state.size());
        }
        const auto decoded = load<Oid>(&state[database_at]);
        if (decoded != Oid::invalid && decoded == database.value_or(decoded)) {
            names.push_back(entry.name);
        }
    }
    return names;
}

void remove_replication_slot(const DataDirectory& directory, const std::string& name) {
    // The server clears away a half-removed slot if its name ends like this.
    const std::string path = directory.path("pg_replslot/" + name);
    const std::string doomed = path + ".tmp";
    FileSystem& fs = directory.fs();
    remove_tree(fs, doomed);
    fs.rename(path, doomed);
    fs.sync_directory(parent_path(path));
    remove_tree(fs, doomed);
}

}  // namespace walkit
