// The WAL that follows each of a source's backups, opened without reading the backups themselves.
#pragma once

#include "heapfile/source/backup.h"
#include "libwal/recovery/recovery.h"

namespace walkit {

/// What the user named, or else the repository's archive.
WalLocation wal_for_backup(const BackupInfo& backup, const WalLocation& named);

/// Whether a server on this history could have made the backup.
bool lies_on_history(const BackupInfo& backup, const TimelineHistory& history);

/// For a backup with no manifest. Invalid if the WAL does not tell, as for a standby's backup.
Lsn find_backup_end(const Log& log, const BackupInfo& backup, WorkerPool& pool);

class BackupLogs {
public:
    BackupLogs(FileSystem& fs, const RecoveryOptions& options) : fs_(&fs), options_(&options) {}

    /// Null if there is no archive.
    std::shared_ptr<SegmentSource> archive(const BackupInfo& backup);
    /// Null if the backup holds no WAL.
    std::shared_ptr<SegmentSource> own_wal(const BackupInfo& backup);
    /// Along the target timeline.
    Log follow(SegmentSource& source, const BackupInfo& backup) const;

    /// Reads where a backup starts from its own files, if its tool has not said so.
    void find_start(BackupInfo& backup) const;

private:
    FileSystem* fs_;
    const RecoveryOptions* options_;
    std::vector<std::string> archive_paths_;
    std::shared_ptr<SegmentSource> archive_;
};

}  // namespace walkit
