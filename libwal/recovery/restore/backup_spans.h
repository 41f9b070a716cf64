// How far back and how far forward each backup of a source can be recovered.
#pragma once

#include "libwal/recovery/restore/backup_logs.h"

namespace walkit {

struct BackupSpan {
    BackupInfo backup;  ///< Its `problem` also tells of WAL that it needs and lacks.
    /// The earliest time that is sure to be a possible target.
    std::optional<Timestamp> from;
    /// The end of the run of segments that goes on from the backup, and the last commit in it.
    Lsn last_lsn{};
    TimelineId last_timeline{};
    std::optional<Timestamp> last_commit_time;
    /// The first segment that is missing, if later ones are there.
    std::optional<std::string> gap;
};

/// Goes by the names of the segments, and reads only the two ends of each span.
std::vector<BackupSpan> find_backup_spans(FileSystem& fs, std::span<const BackupInfo> backups,
                                          const RecoveryOptions& options);

}  // namespace walkit
