// Makes whatever an earlier process wrote in a cluster durable.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/cluster/data_directory.h"

namespace walkit {

/// Syncs a directory and all below it. Links are not followed.
void sync_tree(FileSystem& fs, const std::string& path, WorkerPool& pool);

/// Syncs every file and directory that holds data or WAL, tablespaces included.
void sync_data_directory(const DataDirectory& directory, WorkerPool& pool);

}  // namespace walkit
