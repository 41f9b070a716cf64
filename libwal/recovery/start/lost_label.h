// A base backup without its backup_label looks like a crashed cluster. But its pg_control may have
// been copied after a later checkpoint than its other files, whose changes recovery would skip.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "libwal/log/log.h"
#include "libwal/recovery/wal_supply.h"

namespace walkit {

/// For a directory with no label. Throws Error if anything shows that it should have one. If it may
/// be a backup that begins at the very checkpoint in pg_control, returns where that backup ends.
std::optional<Lsn> check_for_lost_label(const DataDirectory& directory, WalSupply& supply,
                                        const Log& log, WorkerPool& pool);

}  // namespace walkit
