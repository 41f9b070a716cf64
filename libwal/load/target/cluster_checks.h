// Whether a cluster is in a state to be loaded. Nothing here writes.
#pragma once

#include "heapfile/cluster/data_directory.h"

namespace walkit {

/// Throws Error, with the way round, unless it is a primary that was stopped cleanly.
void require_loadable_cluster(const DataDirectory& directory);

/// Reads the shutdown checkpoint that pg_control names, and returns its end.
Lsn find_end_of_stopped_log(const DataDirectory& directory);

}  // namespace walkit
