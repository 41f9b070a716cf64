// Checks and compares clusters while their servers run.
//
// A first look copies no table, so it may meet pages from after its LSN and find what is not so. It
// misses nothing that was wrong at that LSN and still is. Whatever it finds is therefore looked at
// again, pinned and brought to one LSN, and only that is reported.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/inspect/report.h"
#include "libwal/archive/wal_location.h"

namespace walkit {

/// `archive` may be empty. It supplies WAL that a server has recycled.
FindingReport check_online(FileSystem& fs, const std::string& root, const WalLocation& archive,
                           const ReportOptions& options, WorkerPool& pool);

FindingReport compare_online(FileSystem& fs, const std::string& a, const std::string& b,
                             const WalLocation& archive, const ReportOptions& options,
                             WorkerPool& pool);

}  // namespace walkit
