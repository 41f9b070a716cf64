// Checks and compares clusters while their servers run.
//
// The first pass copies no table, so it may meet pages from after its LSN, and none of its findings
// is reported. Later passes copy the pages that were in doubt, and bring them to one LSN.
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
