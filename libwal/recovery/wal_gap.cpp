#include "libwal/recovery/wal_gap.h"

#include <algorithm>
#include <deque>

#include "heapfile/cluster/replication_slots.h"
#include "heapfile/io/files.h"
#include "libwal/log/scan.h"

namespace walkit {
namespace {

/// The smallest size of a segment.
constexpr std::size_t copy_piece_size = 1 << 20;

/// What pg_wal holds before the segment in which the checkpoint begins.
class OlderWal {
public:
    OlderWal(const DataDirectory& directory, std::size_t jobs)
        : directory_(directory),
          format_(log_format_of(directory.control())),
          limit_(format_.segment_start(format_.segment_of(directory.control().checkpoint.redo))),
          jobs_(jobs) {
        for (const DirectoryEntry& entry : directory.fs().list(directory.path("pg_wal"))) {
            const std::optional<SegmentId> id = format_.parse_segment_name(entry.name);
            if (id && entry.name == format_.segment_name(*id) && start_of(*id) < limit_) {
                segments_.push_back(*id);
            }
        }
        std::ranges::sort(segments_, {},
                          [](SegmentId id) { return std::pair(id.number, id.timeline); });
    }

    /// Where the oldest segment begins, or the checkpoint's if none is older.
    Lsn start() const { return segments_.empty() ? limit_ : start_of(segments_.front()); }

    /// Where reading from `lsn` stops short, if it does.
    std::optional<Lsn> gap_after(Lsn lsn) const {
        if (lsn >= limit_) {
            return std::nullopt;
        }
        if (lsn < start()) {
            return lsn;
        }
        WalSupply own(directory_, {}, jobs_);
        WorkerPool pool(jobs_);
        const Log log(own, TimelineHistory::read(own, directory_.control().checkpoint.timeline));
        const LogEnd end =
            scan_log(log, {skip_unused_pages(log, lsn), limit_}, pool,
                     {.consume = [](auto /*records*/, std::size_t /*worker*/) { return true; }});
        return end.obstacle != Obstacle::none && end.position < limit_ ? std::optional(end.position)
                                                                       : std::nullopt;
    }

    /// The server reads no ".partial" file, and removes it when it would have removed the segment.
    /// Stops at a segment that is needed or awaits the archiver, and then returns false.
    bool set_aside_through(Lsn gap, Lsn needed_from) {
        FileSystem& fs = directory_.fs();
        const std::string statuses = directory_.path("pg_wal/archive_status");
        for (; !segments_.empty() && start() <= gap; segments_.pop_front()) {
            const SegmentId id = segments_.front();
            const std::string name = format_.segment_name(id);
            const std::string status = join_path(statuses, name);
            if (id.number >= format_.segment_of(needed_from) || fs.exists(status + ".ready")) {
                return false;
            }
            make_directories(fs, statuses);
            fs.open(status + ".partial.done", OpenMode::create);
            fs.remove(status + ".done");
            fs.sync_directory(statuses);
            const std::string path = join_path(directory_.path("pg_wal"), name);
            fs.rename(path, path + ".partial");
            fs.sync_directory(directory_.path("pg_wal"));
        }
        return true;
    }

    std::string remedy(Lsn from) const {
        return fmt::format("copy the archive's segments from {} to {} into pg_wal", from, limit_);
    }

private:
    Lsn start_of(SegmentId id) const { return format_.segment_start(id.number); }

    const DataDirectory& directory_;
    LogFormat format_;
    Lsn limit_;
    std::size_t jobs_;
    std::deque<SegmentId> segments_;
};

/// Whether the file begins with the segment's first `length` bytes.
bool begins_like(FileSystem& fs, const std::string& path, const Segment& segment,
                 std::size_t length) {
    const std::unique_ptr<File> file = fs.try_open(path, OpenMode::read);
    ByteVector wanted;
    ByteVector found;
    for (std::size_t at = 0; file && at < length && wanted == found; at += copy_piece_size) {
        wanted.assign(std::min(copy_piece_size, length - at), Byte{0});
        found = wanted;
        const MutableBytes piece(wanted);
        segment.read_pieces(at, {&piece, 1});
        file->read(at, found);
    }
    return file && wanted == found;
}

void copy_segment(FileSystem& fs, const Segment& segment, std::size_t size,
                  const std::string& path) {
    const std::string staged =
        join_path(parent_path(path), fmt::format("{}ancestor", temporary_segment_prefix));
    const std::unique_ptr<File> copy = fs.open(staged, OpenMode::overwrite);
    for (std::size_t at = 0; at < size; at += copy_piece_size) {
        ByteVector bytes(copy_piece_size);
        const MutableBytes piece(bytes);
        segment.read_pieces(at, {&piece, 1});
        copy->write(at, bytes);
    }
    copy->sync();
    fs.rename(staged, path);
    fs.sync_directory(parent_path(path));
}

}  // namespace

void keep_ancestors_last_segments(const DataDirectory& directory, const Log& log, Lsn end) {
    if (directory.version() < PgVersion::v17) {
        return;
    }
    const LogFormat& format = log.format();
    const SegmentNumber number = format.segment_of(end);
    for (const TimelineHistory::Span& span : log.history().spans()) {
        const Lsn until = std::min(span.end, end);
        if (until <= std::max(span.begin, format.segment_start(number))) {
            continue;
        }
        const SegmentId id{span.timeline, number};
        const std::string path = join_path(directory.path("pg_wal"), format.segment_name(id));
        const std::shared_ptr<const Segment> segment = log.source().open(id);
        if (segment &&
            !begins_like(directory.fs(), path, *segment, format.offset_in_segment(until))) {
            copy_segment(directory.fs(), *segment, format.segment_size, path);
        }
    }
}

void settle_wal_gap(const DataDirectory& directory, std::size_t jobs, const WarningSink& warn) {
    OlderWal older(directory, jobs);
    Lsn needed_from = Lsn::max;
    for (const ReplicationSlot& slot : read_replication_slots(directory)) {
        if (slot.restart == Lsn::invalid) {
            continue;
        }
        needed_from = std::min(needed_from, slot.restart);
        if (older.gap_after(slot.restart)) {
            warn(fmt::format(R"(replication slot "{}" needs WAL that pg_wal lacks; to use it, {})",
                             slot.name, older.remedy(slot.restart)));
        }
    }
    if (directory.version() < PgVersion::v17) {
        return;
    }
    const std::optional<std::string> link = directory.link_target(directory.path("pg_wal"));
    const bool may_write = !link || directory.may_write_at(*link);
    while (const std::optional<Lsn> gap = older.gap_after(older.start())) {
        if (!may_write || !older.set_aside_through(std::max(*gap, older.start()), needed_from)) {
            warn(fmt::format(
                "pg_wal has a gap that the WAL summarizer cannot cross; if summarize_wal is on, {}",
                older.remedy(older.start())));
            return;
        }
    }
}

}  // namespace walkit
