// The WAL that led up to a stopped cluster's files.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/cluster/data_directory.h"
#include "libwal/log/log.h"

namespace walkit {

struct ClusterLog {
    Log log;
    /// No page of the cluster can hold a change that ends later.
    Lsn end;

    /// Throws Error if the WAL is another cluster's. If the cluster needs recovery, reads the WAL
    /// that recovery would, to find its end.
    static ClusterLog open(SegmentSource& source, const DataDirectory& cluster, WorkerPool& pool);
};

}  // namespace walkit
