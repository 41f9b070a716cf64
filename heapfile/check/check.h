// Checks a stopped cluster's pages and visibility maps.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/check/page_check.h"
#include "heapfile/inspect/stored_relations.h"

namespace walkit {

struct CheckResult {
    FindingReport report;
    /// Complete, however few findings the report lists.
    std::map<Locator, std::map<BlockNumber, WrongBits>> wrong_bits;
};

/// `stored` is a cluster's. `wal_end` matters only if it needs recovery: otherwise pg_control
/// knows.
CheckResult check_cluster(const StoredRelations& stored, std::optional<Lsn> wal_end,
                          const ReportOptions& options, WorkerPool& pool);

}  // namespace walkit
