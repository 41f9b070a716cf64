// Makes whatever an earlier process wrote in a cluster durable.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/cluster/data_directory.h"

namespace walkit {

/// Syncs every file and directory that holds data or WAL, tablespaces included.
void sync_data_directory(const DataDirectory& directory, WorkerPool& pool);

}  // namespace walkit
