#include "heapfile/cluster/replication_origins.h"

#include <algorithm>

#include "heapfile/base/crc32c.h"
#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

constexpr std::uint32_t origin_file_magic = 0x1257DADE;
/// An id padded to 8 bytes, then an LSN.
constexpr std::size_t origin_entry_size = 16;
/// Marks changes that are not to be replicated; it has no progress.
constexpr std::uint16_t unreplicated_origin = UINT16_MAX;

}  // namespace

ReplicationOrigins::ReplicationOrigins(const DataDirectory& directory)
    : fs_(&directory.fs()), path_(directory.path("pg_logical/replorigin_checkpoint")) {
    const std::optional<ByteVector> file = try_read_file(*fs_, path_, 2 << 20);
    if (!file) {
        return;
    }
    const Bytes bytes = *file;
    if (bytes.size() % origin_entry_size != 8 ||
        load<std::uint32_t>(bytes.data()) != origin_file_magic ||
        load<std::uint32_t>(bytes.last(4).data()) != crc32c(bytes.first(bytes.size() - 4))) {
        throw DataError(R"("{}" is damaged: its size, magic number or CRC is wrong)", path_);
    }
    for (std::size_t at = 4; at + origin_entry_size < bytes.size(); at += origin_entry_size) {
        progress_.push_back({load<std::uint16_t>(&bytes[at]), load<Lsn>(&bytes[at + 8])});
    }
}

void ReplicationOrigins::advance(std::uint16_t origin, Lsn remote, bool may_go_back) {
    if (origin == 0 || origin == unreplicated_origin) {
        return;
    }
    auto place = std::ranges::find(progress_, origin, &Progress::origin);
    if (place == progress_.end()) {
        place = std::ranges::find(progress_, 0, &Progress::origin);
    }
    Progress& progress = place == progress_.end() ? progress_.emplace_back() : *place;
    progress = {origin, may_go_back ? remote : std::max(remote, progress.remote)};
    has_changed_ = true;
}

void ReplicationOrigins::drop(std::uint16_t origin) {
    const auto place = std::ranges::find(progress_, origin, &Progress::origin);
    if (place != progress_.end()) {
        *place = {};
        has_changed_ = true;
    }
}

void ReplicationOrigins::flush() {
    if (!has_changed_) {
        return;
    }
    ByteVector file;
    append_value(file, origin_file_magic);
    for (const Progress& progress : progress_) {
        if (progress.origin != 0) {
            append_value(file, std::uint64_t{progress.origin});
            append_value(file, progress.remote);
        }
    }
    append_value(file, crc32c(file));
    replace_file(*fs_, path_, file);
    has_changed_ = false;
}

}  // namespace walkit
