// Makes a NameHistory from a data directory and a log of the same cluster.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/cluster/data_directory.h"
#include "libwal/history/name_history.h"
#include "libwal/log/log.h"

namespace walkit {

/// Gives names for the records from `first` to before `end`, which may be Lsn::max. It reads the
/// log once, from `first` or from where recovery of the directory would start, whichever is
/// earlier, and writes nothing. `first` need not be the start of a record.
///
/// Throws Error if the directory is not of this log's cluster. Damage and gaps do not throw: the
/// names that depend on them are left out, and problems() says why.
NameHistory read_names(const DataDirectory& directory, const Log& log, Lsn first, Lsn end,
                       WorkerPool& pool);

}  // namespace walkit
