#include "libwal/recovery/restore/backup_logs.h"

#include "heapfile/source/backup_view.h"
#include "libwal/archive/archive.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

template <class Read>
auto read_from_backup(FileSystem& fs, const BackupInfo& backup, std::size_t jobs, Read read) {
    const std::unique_ptr<Backup> files = backup.open();
    const std::string root = backup.path + ':';
    return read(DataDirectory(*view_backup(fs, *files, root, jobs), root));
}

}  // namespace

WalLocation wal_for_backup(const BackupInfo& backup, const WalLocation& named) {
    WalLocation location = named;
    if (named.empty() && backup.wal) {
        location.paths = {*backup.wal};
    }
    return location;
}

bool lies_on_history(const BackupInfo& backup, const TimelineHistory& history) {
    return history.timeline_at(backup.start) == backup.timeline &&
           (backup.end <= backup.start || history.timeline_at(backup.end - 1) == backup.timeline);
}

Lsn find_backup_end(const Log& log, const BackupInfo& backup, WorkerPool& pool) {
    Lsn end{};
    for_each_record(log, {backup.start, Lsn::max, true}, pool, [&](const Record& record) {
        if (is_xlog_record(record, xlog_opcode::backup_end) &&
            BackupEnd::decode(record).backup_start == backup.start) {
            end = record.end_lsn;
        }
        return end == Lsn::invalid;
    });
    return end;
}

std::shared_ptr<SegmentSource> BackupLogs::archive(const BackupInfo& backup) {
    const WalLocation location = wal_for_backup(backup, options_->wal);
    if (location.empty()) {
        return nullptr;
    }
    if (archive_ && archive_paths_ == location.paths) {
        return archive_;
    }
    WantedWal wanted{.start = backup.start, .timeline = backup.timeline};
    try {
        archive_ = open_wal(*fs_, location, options_->jobs, wanted);
    } catch (const NoWalError&) {
        return nullptr;
    } catch (const Error&) {
        if (!backup.problem.empty()) {
            throw;
        }
        // An archive may hold the WAL of several releases. pg_control tells which is meant, but
        // may cost a pass over the backup.
        wanted.format = read_from_backup(*fs_, backup, options_->jobs, [](const DataDirectory& in) {
            return log_format_of(in.control());
        });
        archive_ = open_wal(*fs_, location, options_->jobs, wanted);
    }
    archive_paths_ = location.paths;
    return archive_;
}

std::shared_ptr<SegmentSource> BackupLogs::own_wal(const BackupInfo& backup) {
    try {
        return backup.own_wal ? open_archive(*fs_, *backup.own_wal, options_->jobs) : nullptr;
    } catch (const NoWalError&) {
        return nullptr;
    }
}

Log BackupLogs::follow(SegmentSource& source, const BackupInfo& backup) const {
    return {source, choose_history(source, options_->timeline, backup.timeline)};
}

void BackupLogs::find_start(BackupInfo& backup) const {
    if (backup.start != Lsn::invalid) {
        return;
    }
    read_from_backup(*fs_, backup, options_->jobs, [&](const DataDirectory& directory) {
        const std::optional<BackupLabel> label = read_backup_label(directory);
        const ControlFile& control = directory.control();
        backup.system_id = control.system_id;
        backup.start = label ? label->start : control.checkpoint.redo;
        backup.timeline = label ? label->timeline : control.checkpoint.timeline;
        if (!label) {
            backup.end = std::max(control.checkpoint_lsn, control.min_recovery_point);
        }
    });
}

}  // namespace walkit
