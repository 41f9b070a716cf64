#include "libwal/recovery/wal_supply.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/archive/archive.h"
#include "libwal/archive/segments.h"

namespace walkit {

LogFormat log_format_of(const ControlFile& control) {
    return {control.version, control.system_id, control.segment_size};
}

WalSupply::WalSupply(const DataDirectory& directory, const WalLocation& location, std::size_t jobs)
    : format_(log_format_of(directory.control())) {
    FileSystem& fs = directory.fs();
    const std::string pg_wal = directory.path("pg_wal");
    WalLocation others = location;
    std::erase_if(others.paths, [&](const std::string& path) {
        return fs.real_path(path) == fs.real_path(pg_wal) ||
               fs.real_path(path) == fs.real_path(directory.root());
    });
    archive_paths_ = others.paths;
    if (!others.empty()) {
        archive_ = others.opened && others.opened->format() == format_
                       ? others.opened
                       : open_wal(fs, others, jobs, {.format = format_});
        require_same_cluster(*archive_, directory);
    }
    const std::vector<DirectoryEntry> own_files = fs.list(pg_wal);
    const bool has_own_wal =
        std::any_of(own_files.begin(), own_files.end(), [&](const DirectoryEntry& entry) {
            return format_.parse_segment_name(entry.name).has_value();
        });
    if (!archive_ || has_own_wal) {
        local_ = open_archive(fs, pg_wal, jobs);
        require_same_cluster(*local_, directory);
    }
}

void WalSupply::require_same_cluster(const SegmentSource& source,
                                     const DataDirectory& directory) const {
    const LogFormat& found = source.format();
    if (found.version != format_.version) {
        throw Error(R"(the WAL in "{}" is of PostgreSQL {}, but "{}" is of PostgreSQL {})",
                    source.name(), found.version, directory.root(), format_.version);
    }
    if (found.system_id != format_.system_id) {
        throw Error(
            R"(the WAL in "{}" is another cluster's: its system identifier is {}, and that of "{}" is {})",
            source.name(), found.system_id, directory.root(), format_.system_id);
    }
    if (found.segment_size != format_.segment_size) {
        throw Error(R"(the WAL in "{}" has segments of {} bytes, but "{}" has segments of {})",
                    source.name(), found.segment_size, directory.root(), format_.segment_size);
    }
}

/// A recycled file under a future name must not hide that the archive lacks the segment.
std::shared_ptr<const Segment> WalSupply::open_if_begun(SegmentId id) const {
    std::shared_ptr<const Segment> segment = local_->open(id);
    std::array<Byte, sizeof(WalPageHeader)> header{};
    const MutableBytes piece(header);
    if (segment) {
        segment->read_pieces(0, {&piece, 1});
    }
    return load<WalPageHeader>(header.data()).address == format_.segment_start(id.number) ? segment
                                                                                          : nullptr;
}

std::shared_ptr<const Segment> WalSupply::open(SegmentId id) {
    std::shared_ptr<const Segment> segment = first().open(id);
    if (!archive_ || !local_ || (segment && !segment->is_partial())) {
        return segment;
    }
    const std::shared_ptr<const Segment> own = open_if_begun(id);
    if (!segment || !own) {
        return own ? own : segment;
    }
    const std::scoped_lock lock(mutex_);
    if (!own_goes_further_.contains(id)) {
        own_goes_further_[id] =
            compare_copies(*segment, *own, format_.segment_size).second_goes_further;
    }
    return own_goes_further_[id] ? own : segment;
}

std::optional<std::vector<SegmentId>> WalSupply::list() {
    std::optional<std::vector<SegmentId>> ids = first().list();
    if (ids && archive_ && local_) {
        for (const SegmentId id : local_->list().value_or(std::vector<SegmentId>{})) {
            const auto place = std::lower_bound(ids->begin(), ids->end(), id);
            if ((place == ids->end() || *place != id) && open_if_begun(id)) {
                ids->insert(place, id);
            }
        }
    }
    return ids;
}

std::optional<std::string> WalSupply::history(TimelineId timeline) {
    const std::optional<std::string> text = first().history(timeline);
    return text || !archive_ || !local_ ? text : local_->history(timeline);
}

}  // namespace walkit
