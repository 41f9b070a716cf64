// A base backup together with those that it builds on, combined as pg_combinebackup would.
#pragma once

#include "heapfile/source/base_backup.h"

namespace walkit {

/// The newest comes first, and a full backup last. Each is read once, from front to back.
std::unique_ptr<Backup> open_backup_chain(FileSystem& fs, std::span<const BaseBackupPlace> places);

}  // namespace walkit
