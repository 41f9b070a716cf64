// Which of a source's backups a recovery starts from.
#pragma once

#include "heapfile/source/find_backups.h"
#include "libwal/recovery/open_source.h"
#include "libwal/recovery/restore/backup_logs.h"

namespace walkit {

/// The one of that name, or the newest that is consistent by the target and lies on the target
/// timeline. If that one is damaged, it throws: an older one is never taken in its place unasked.
BackupInfo choose_backup(FileSystem& fs, const FoundBackups& found, const BackupChoice& choice,
                         const RecoveryOptions& options);

/// Throws its problem, if it has one.
void require_usable(const BackupInfo& backup, const FoundBackups& found);

}  // namespace walkit
