// A backup shown as a plain data directory that can only be read.
#pragma once

#include "heapfile/source/backup_cache.h"

namespace walkit {

/// Paths at and below `root` are the backup's; all others go to `fs`. Tablespaces are folders in
/// pg_tblspc, so there is no tablespace_map. Opening a file that the backup has lost, or that
/// fails its checksum, throws DataError. `backup` must outlive the view.
///
/// `root` may be the directory of a plain backup itself. Its configuration files, which people edit
/// there, are then read as they are.
std::unique_ptr<FileSystem> view_backup(FileSystem& fs, const Backup& backup, std::string root,
                                        std::size_t jobs, BackupCacheLimits limits = {});

}  // namespace walkit
