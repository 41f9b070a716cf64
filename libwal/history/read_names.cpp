#include "libwal/history/read_names.h"

#include "heapfile/cluster/backup_label.h"
#include "libwal/history/catalog_tracker.h"
#include "libwal/log/scan.h"

namespace walkit {
namespace {

/// Where the log leaves the path that led to `start` on the directory's timeline, or Lsn::max.
Lsn find_parting(const Log& log, const DataDirectory& directory, TimelineId timeline, Lsn start) {
    const TimelineHistory& history = log.history();
    if (history.timeline_at(start) == timeline) {
        return Lsn::max;
    }
    const TimelineHistory own = TimelineHistory::read(log.source(), timeline);
    Lsn parting = Lsn::invalid;
    for (const TimelineHistory::Span& span : history.spans()) {
        if (const TimelineHistory::Span* shared = own.find(span.timeline)) {
            parting = std::min(span.end, shared->end);
        }
    }
    if (parting == Lsn::invalid) {
        throw Error("\"{}\" is on timeline {}, and no history file relates that to timeline {}",
                    directory.root(), timeline, history.newest());
    }
    return parting;
}

}  // namespace

NameHistory read_names(const DataDirectory& directory, const Log& log, Lsn first, Lsn end,
                       WorkerPool& pool) {
    const ControlFile& control = directory.control();
    if (control.system_id != log.format().system_id || control.version != log.format().version) {
        throw Error(
            "\"{}\" is cluster {} of PostgreSQL {}, but the WAL is from cluster {} of PostgreSQL "
            "{}",
            directory.root(), control.system_id, control.version, log.format().system_id,
            log.format().version);
    }
    const std::optional<BackupLabel> label = read_backup_label(directory);
    const Lsn start = label ? label->start : control.checkpoint.redo;
    const TimelineId timeline = label ? label->timeline : control.checkpoint.timeline;
    const Lsn parting = find_parting(log, directory, timeline, start);

    CatalogTracker tracker(directory, start);
    const ScanHandlers handlers{.consume = [&](std::span<const Record> records, std::size_t) {
        for (const Record& record : records) {
            tracker.follow(record);
        }
        return tracker.is_following();
    }};
    const Lsn stop = std::min(end, parting);
    // Before the start, the log only adds detail, so reading goes on past any damage.
    for (Lsn from = first; from != Lsn::invalid && from < std::min(start, stop);) {
        from = scan_log(log, {from, std::min(start, stop)}, pool, handlers).resumes_at;
    }
    if (start < stop) {
        const LogEnd reached = scan_log(log, {start, stop}, pool, handlers);
        if (reached.kind == LogEnd::Kind::damaged ||
            (reached.kind == LogEnd::Kind::clean && reached.last_end < first)) {
            tracker.lose_track(reached.last_end, reached.describe());
        }
    }
    if (parting < end) {
        tracker.lose_track(
            parting, fmt::format("\"{}\" took another timeline from there", directory.root()));
    }
    return tracker.names();
}

}  // namespace walkit
