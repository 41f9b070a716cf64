#include "libwal/recovery/wal_gap.h"

#include <algorithm>

#include "heapfile/cluster/replication_slots.h"
#include "heapfile/io/files.h"
#include "libwal/log/scan.h"

namespace walkit {
namespace {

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
        std::ranges::sort(segments_, {}, &SegmentId::number);
    }

    /// Where the oldest segment begins, or the checkpoint's if none is older.
    Lsn start() const { return segments_.empty() ? limit_ : start_of(segments_.front()); }

    bool has_gap_after(Lsn lsn) const {
        if (lsn >= limit_ || lsn < start()) {
            return lsn < limit_;
        }
        WalSupply own(directory_, {}, jobs_);
        WorkerPool pool(jobs_);
        const Log log(own, TimelineHistory::read(own, directory_.control().checkpoint.timeline));
        const LogEnd end =
            scan_log(log, {skip_unused_pages(log, lsn), limit_}, pool,
                     {.consume = [](auto /*records*/, std::size_t /*worker*/) { return true; }});
        return end.obstacle != Obstacle::none && end.position < limit_;
    }

    /// The server reads no ".partial" file, and removes it when it would have removed the segment.
    /// Stops at a segment that is needed or awaits the archiver, and then returns false.
    bool set_aside(Lsn needed_from) const {
        FileSystem& fs = directory_.fs();
        const std::string statuses = directory_.path("pg_wal/archive_status");
        for (const SegmentId id : segments_) {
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
    std::vector<SegmentId> segments_;
};

}  // namespace

void settle_wal_gap(const DataDirectory& directory, std::size_t jobs, const WarningSink& warn) {
    const OlderWal older(directory, jobs);
    Lsn needed_from = Lsn::max;
    for (const ReplicationSlot& slot : read_replication_slots(directory)) {
        if (slot.restart == Lsn::invalid) {
            continue;
        }
        needed_from = std::min(needed_from, slot.restart);
        if (older.has_gap_after(slot.restart)) {
            warn(fmt::format(R"(replication slot "{}" needs WAL that pg_wal lacks; to use it, {})",
                             slot.name, older.remedy(slot.restart)));
        }
    }
    if (directory.version() < PgVersion::v17 || !older.has_gap_after(older.start())) {
        return;
    }
    const std::optional<std::string> link = directory.link_target(directory.path("pg_wal"));
    if ((link && !directory.may_write_at(*link)) || !older.set_aside(needed_from)) {
        warn(
            fmt::format("pg_wal has a gap that the WAL summarizer cannot cross; if summarize_wal "
                        "is on, {}",
                        older.remedy(OlderWal(directory, jobs).start())));
    }
}

}  // namespace walkit
