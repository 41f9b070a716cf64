#include "libwal/recovery/log_monitor.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/rmgr/tablespace/tablespace_records.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {

LogMonitor::LogMonitor(const StartingPoint& start, const DataDirectory& directory, WarningSink warn)
    : start_(&start), directory_(&directory), warn_(std::move(warn)) {
    check_wal_level(start.redo(), start.control.settings.wal_level);
    note_full_page_writes(start.redo(), start.control.checkpoint.full_page_writes);
    if (start.lacks_own_wal) {
        warn_(
            "this cluster crashed, and its pg_wal does not hold all that it wrote; the data is "
            "consistent only if this WAL goes on to the moment of the crash");
    }
}

void LogMonitor::inspect(const Record& record) {
    if (record.rmgr == RmgrId::xlog) {
        inspect_xlog(record);
    } else if (record.rmgr == RmgrId::tablespace && record.opcode() == tablespace_opcode::create) {
        writable_location(TablespaceCreate::decode(record), *directory_);
    }
}

void LogMonitor::inspect_xlog(const Record& record) {
    const bool awaits_backup_end = start_->awaits_backup_end() && backup_end_ == Lsn::invalid;
    if (is_checkpoint(record)) {
        const CheckpointRecord checkpoint = CheckpointRecord::decode(record);
        check_timeline(record, checkpoint.content.timeline);
        // A change at a restart has no record of its own.
        if (record.lsn > start_->control.checkpoint_lsn) {
            note_full_page_writes(checkpoint.content.redo, checkpoint.content.full_page_writes);
        }
        if (checkpoint.is_shutdown && awaits_backup_end &&
            record.lsn > start_->control.checkpoint_lsn) {
            throw Error(
                "the server was stopped at {} before this backup had ended, so the backup "
                "never becomes consistent",
                record.lsn);
        }
    } else if (record.opcode() == xlog_opcode::end_of_recovery) {
        check_timeline(record, EndOfRecovery::decode(record).timeline);
    } else if (record.opcode() == xlog_opcode::parameter_change) {
        check_wal_level(record.lsn, ParameterChange::decode(record).settings.wal_level);
    } else if (record.opcode() == xlog_opcode::fpw_change) {
        note_full_page_writes(record.lsn, FullPageWritesChange::decode(record).full_page_writes);
    } else if (record.opcode() == xlog_opcode::backup_end && awaits_backup_end &&
               BackupEnd::decode(record).backup_start == start_->control.backup_start) {
        backup_end_ = record.end_lsn;
    }
}

void LogMonitor::check_timeline(const Record& record, TimelineId timeline) const {
    const TimelineHistory& history = start_->log.history();
    if (timeline != history.timeline_at(record.lsn)) {
        throw DataError(
            "the record at {} is of timeline {}, but the history of timeline {} has timeline {} "
            "there",
            record.lsn, timeline, history.newest(), history.timeline_at(record.lsn));
    }
}

void LogMonitor::check_wal_level(Lsn lsn, WalLevel level) const {
    if (level != WalLevel::minimal || start_->wrote_all_wal) {
        return;
    }
    const std::string text = fmt::format(
        "from {} on the WAL was written with wal_level=minimal, which leaves out data", lsn);
    if (start_->control.version >= PgVersion::v14) {
        throw Error("{}; use a backup taken after wal_level was raised", text);
    }
    warn_(text);  // As that release's server does.
}

void LogMonitor::note_full_page_writes(Lsn lsn, bool on) {
    if (full_page_writes_ && !on) {
        warn_(
            fmt::format("full_page_writes was off at {}, so this WAL cannot mend a page "
                        "torn by a crash or by an online copy",
                        lsn));
    }
    full_page_writes_ = on;
}

bool LogMonitor::precedes_backup_end(Lsn end) const {
    return start_->awaits_backup_end() && (backup_end_ == Lsn::invalid || end < backup_end_);
}

bool LogMonitor::meets_known_limits(Lsn end) const {
    const ControlFile& control = start_->control;
    return end > control.checkpoint_lsn && end >= control.min_recovery_point &&
           !precedes_backup_end(end);
}

bool LogMonitor::is_consistent_at(Lsn end) const {
    return !start_->needs_all_wal() && meets_known_limits(end);
}

std::string LogMonitor::describe_shortfall(Lsn end) const {
    const ControlFile& control = start_->control;
    if (precedes_backup_end(end)) {
        return fmt::format(
            "the backup that began at {} is consistent only from its BACKUP_END record on",
            control.backup_start);
    }
    if (meets_known_limits(end)) {
        return "this cluster crashed, and is consistent only at the end of its WAL";
    }
    return fmt::format(
        "the data directory already holds changes up to {}, and is consistent only from there on",
        std::max(control.min_recovery_point, control.checkpoint_lsn));
}

}  // namespace walkit
