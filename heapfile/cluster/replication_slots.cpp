#include "heapfile/cluster/replication_slots.h"

#include <algorithm>

#include "heapfile/base/crc32c.h"
#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

/// From "map-5-4eb-0_1A2B3C-2e5-2e4" or "0-1A2B3C.snap".
std::optional<Lsn> lsn_in_decoding_file_name(std::string_view name) {
    if (name.starts_with("map-")) {
        const std::size_t middle = name.find('_');
        const std::size_t start = name.rfind('-', middle) + 1;
        name = name.substr(start, name.find('-', middle) - start);
    } else if (name.ends_with(".snap")) {
        name = name.substr(0, name.find('.'));
    } else {
        return std::nullopt;
    }
    std::string text(name);
    std::ranges::replace_if(
        text, [](char letter) { return letter == '_' || letter == '-'; }, '/');
    return parse_lsn(text);
}

}  // namespace

std::vector<ReplicationSlot> read_replication_slots(const DataDirectory& directory) {
    constexpr std::uint32_t magic = 0x1051CA1;
    constexpr std::size_t crc_at = 4;
    constexpr std::size_t database_at = 80;
    constexpr std::size_t restart_at = 96;
    constexpr std::size_t invalidated_at = 104;
    std::vector<ReplicationSlot> slots;
    for (const DirectoryEntry& entry : directory.fs().list(directory.path("pg_replslot"))) {
        if (entry.kind != FileKind::directory || entry.name.ends_with(".tmp")) {
            continue;
        }
        const std::string path = directory.path("pg_replslot/" + entry.name + "/state");
        const ByteVector state = read_file(directory.fs(), path, 8192);
        if (state.size() < invalidated_at + sizeof(Lsn)) {
            throw DataError(R"("{}" is cut short: it has {} bytes)", path, state.size());
        }
        if (load<std::uint32_t>(state.data()) != magic ||
            load<std::uint32_t>(&state[crc_at]) != crc32c(Bytes(state).subspan(crc_at + 4))) {
            throw DataError(R"("{}" is damaged: its magic number or checksum is wrong)", path);
        }
        const bool is_lost = load<std::uint32_t>(&state[invalidated_at]) != 0;
        slots.push_back({entry.name, load<Oid>(&state[database_at]),
                         is_lost ? Lsn::invalid : load<Lsn>(&state[restart_at])});
    }
    return slots;
}

std::vector<std::string> logical_slots(const DataDirectory& directory, Oid database) {
    std::vector<std::string> names;
    for (const ReplicationSlot& slot : read_replication_slots(directory)) {
        if (slot.database != Oid::invalid && slot.database == database) {
            names.push_back(slot.name);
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

void remove_unneeded_decoding_files(const DataDirectory& directory, Lsn redo) {
    Lsn needed_from = Lsn::max;
    for (const ReplicationSlot& slot : read_replication_slots(directory)) {
        if (slot.database != Oid::invalid && slot.restart != Lsn::invalid) {
            needed_from = std::min({needed_from, slot.restart, redo});
        }
    }
    FileSystem& fs = directory.fs();
    for (const std::string_view folder : {"pg_logical/mappings", "pg_logical/snapshots"}) {
        const std::string path = directory.path(folder);
        bool has_changed = false;
        for (const DirectoryEntry& entry : fs.list(path)) {
            if (lsn_in_decoding_file_name(entry.name).value_or(Lsn::max) < needed_from) {
                has_changed |= fs.remove(join_path(path, entry.name));
            }
        }
        if (has_changed) {
            fs.sync_directory(path);
        }
    }
}

}  // namespace walkit
