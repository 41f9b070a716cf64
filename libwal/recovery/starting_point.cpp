#include "libwal/recovery/starting_point.h"

#include "heapfile/base/error.h"
#include "libwal/log/scan.h"
#include "libwal/recovery/start/lost_label.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

void require_on_history(const TimelineHistory& history, Lsn lsn, TimelineId timeline,
                        std::string_view what) {
    if (history.timeline_at(lsn) == timeline) {
        return;
    }
    const TimelineHistory::Span* const span = history.find(timeline);
    throw Error(
        "timeline {} does not go on from this data directory, whose {} is at {} on timeline {}{}; "
        "choose another with --target-timeline",
        history.newest(), what, lsn, timeline,
        span != nullptr && span->end <= lsn ? fmt::format(": it branched off at {}", span->end)
                                            : "");
}

Checkpoint read_checkpoint(const Log& log, Lsn lsn, WorkerPool& pool) {
    std::optional<Checkpoint> checkpoint;
    const LogEnd end = for_each_record(log, {lsn, lsn + 1, true}, pool, [&](const Record& record) {
        if (is_checkpoint(record)) {
            checkpoint = CheckpointRecord::decode(record).content;
        }
        return false;
    });
    if (!checkpoint) {
        throw Error(R"(the checkpoint to start from, at {}, is not in "{}": {})", lsn,
                    log.source().name(),
                    end.obstacle == Obstacle::none ? "the record there is of another kind"
                                                   : end.describe());
    }
    return *checkpoint;
}

void start_from_label(const BackupLabel& label, StartingPoint& start, WorkerPool& pool) {
    ControlFile& control = start.control;
    const bool was_in_recovery = control.status == ClusterStatus::in_archive_recovery ||
                                 control.status == ClusterStatus::shut_down_in_recovery;
    if (label.is_from_standby && !was_in_recovery) {
        throw DataError(
            "backup_label says that the backup is of a standby, but pg_control says \"{}\"",
            status_name(control.status));
    }
    control.checkpoint_lsn = label.checkpoint;
    control.checkpoint = read_checkpoint(start.log, label.checkpoint, pool);
    control.backup_start = control.checkpoint.redo;
    control.backup_end_required = label.is_streamed;
    // A standby writes no BACKUP_END, but its pg_control is copied last.
    control.backup_end = label.is_from_standby ? control.min_recovery_point : Lsn::invalid;
}

/// The timeline that a directory without a backup_label was last on, whatever has branched off it.
TimelineId own_timeline(const ControlFile& control) {
    return std::max(control.checkpoint.timeline, control.min_recovery_timeline);
}

/// Turns "all of its own WAL" into an LSN, if the source holds that WAL.
void bound_crash_recovery(SegmentSource& source, ControlFile& control, WorkerPool& pool) {
    const Log log(source, TimelineHistory::read(source, own_timeline(control)));
    const LogEnd end =
        scan_log(log, {control.checkpoint.redo, Lsn::max, true}, pool,
                 {.consume = [](auto /*records*/, std::size_t /*worker*/) { return true; }});
    if (end.last_record < control.checkpoint_lsn || end.resumes_at != Lsn::invalid) {
        return;
    }
    control.status = ClusterStatus::in_archive_recovery;
    if (end.last_end > control.min_recovery_point) {
        control.min_recovery_point = end.last_end;
        control.min_recovery_timeline = log.history().timeline_at(end.last_record);
    }
}

/// Any WAL but a crashed cluster's own must be shown to take in all that the cluster wrote.
void start_from_crash(WalSupply& supply, StartingPoint& start, WorkerPool& pool) {
    const TimelineId timeline = own_timeline(start.control);
    const bool leaves_timeline = start.log.history().newest() != timeline;
    if (supply.is_local() && !leaves_timeline) {
        return;
    }
    if (supply.local() != nullptr) {
        bound_crash_recovery(*supply.local(), start.control, pool);
    }
    start.lacks_own_wal = start.needs_all_wal();
    if (start.needs_all_wal() && leaves_timeline && !supply.is_local()) {
        bound_crash_recovery(supply, start.control, pool);
    }
    if (start.needs_all_wal() && leaves_timeline) {
        throw Error(
            "this cluster crashed on timeline {}, whose WAL is not whole, so it may have gone on "
            "after timeline {} branched off; use --target-timeline current",
            timeline, start.log.history().newest());
    }
}

/// Whether pg_wal goes on past what a directory that did not crash holds, with more than the
/// records that end recovery.
bool has_later_wal(const StartingPoint& start, WorkerPool& pool) {
    const ControlFile& control = start.control;
    const LogEnd checkpoint =
        for_each_record(start.log, {control.checkpoint_lsn, control.checkpoint_lsn + 1, true}, pool,
                        [](const Record& /*record*/) { return false; });
    const Lsn held = std::max(checkpoint.last_end, control.min_recovery_point);
    return for_each_record(start.log, {held, Lsn::max, true}, pool, [](const Record& record) {
               return is_xlog_record(record, xlog_opcode::checkpoint_shutdown) ||
                      is_xlog_record(record, xlog_opcode::overwrite_contrecord);
           }).kind == LogEnd::Kind::stopped;
}

}  // namespace

TimelineHistory choose_history(SegmentSource& source, TimelineChoice choice, TimelineId current) {
    if (choice.kind == TimelineChoice::Kind::latest) {
        return TimelineHistory::read(source, find_latest_timeline(source, current));
    }
    const TimelineId timeline =
        choice.kind == TimelineChoice::Kind::current ? current : choice.number;
    if (timeline != current && timeline != TimelineId::first && !source.history(timeline)) {
        throw Error(R"(there is no timeline {}: "{}" has no {})", timeline, source.name(),
                    history_file_name(timeline));
    }
    return TimelineHistory::read(source, timeline);
}

bool has_record_at(const Log& log, Lsn end, WorkerPool& pool) {
    const auto first_only = [](const Record& /*record*/) { return false; };
    return for_each_record(log, {end, Lsn::max, true}, pool, first_only).last_record !=
           Lsn::invalid;
}

StartingPoint find_starting_point(const DataDirectory& directory, WalSupply& supply,
                                  TimelineChoice timeline, WorkerPool& pool) {
    const ControlFile& stored = directory.control();
    const std::optional<BackupLabel> label = read_backup_label(directory);
    const TimelineId current = std::max(label ? label->timeline : stored.checkpoint.timeline,
                                        stored.min_recovery_timeline);
    StartingPoint start{Log(supply, choose_history(supply, timeline, current)), stored, {}};
    const TimelineHistory& history = start.log.history();
    ControlFile& control = start.control;

    const bool crashed = !label && stored.status != ClusterStatus::shut_down &&
                         stored.status != ClusterStatus::shut_down_in_recovery &&
                         stored.status != ClusterStatus::in_archive_recovery;
    if (label) {
        require_on_history(history, label->checkpoint, label->timeline, "backup's checkpoint");
        start_from_label(*label, start, pool);
        start.tablespace_map = read_tablespace_map(directory);
    } else {
        require_on_history(history, control.checkpoint_lsn, control.checkpoint.timeline,
                           "checkpoint");
        const Checkpoint logged = read_checkpoint(start.log, control.checkpoint_lsn, pool);
        // A server in recovery keeps this one field at that of the last checkpoint it replayed.
        control.checkpoint.next_xid = std::min(control.checkpoint.next_xid, logged.next_xid);
        if (logged != control.checkpoint) {
            throw Error(
                R"(the checkpoint at {} in "{}" is not the one that pg_control holds: this WAL was written by another copy of the cluster)",
                control.checkpoint_lsn, supply.name());
        }
        if (const auto backup_end = check_for_lost_label(directory, supply, start.log, pool)) {
            control.min_recovery_point = *backup_end;
            control.min_recovery_timeline = control.checkpoint.timeline;
        }
    }
    control.status =
        crashed ? ClusterStatus::in_crash_recovery : ClusterStatus::in_archive_recovery;
    if (crashed) {
        start_from_crash(supply, start, pool);
    }
    start.wrote_all_wal = supply.is_local() && control.backup_start == Lsn::invalid &&
                          (start.needs_all_wal() || !has_later_wal(start, pool));
    if (control.min_recovery_point > control.checkpoint.redo) {
        require_on_history(history, control.min_recovery_point - 1, control.min_recovery_timeline,
                           "last change");
    }
    return start;
}

}  // namespace walkit
