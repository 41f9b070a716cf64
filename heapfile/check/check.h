// Checks a stopped cluster: its pages, and its catalogs, tables and indexes against each other.
#pragma once

#include "heapfile/check/relation_scan.h"

namespace walkit {

struct CheckResult {
    FindingReport report;
    /// These two are complete, however few findings the report lists.
    std::map<Locator, std::map<BlockNumber, WrongBits>> wrong_bits;
    std::map<Locator, Harm> harm;
    /// The files of pg_xact and pg_multixact that have findings, and so are no evidence.
    std::vector<std::string> doubted_status_files;
};

/// `stored` is a cluster's. `wal_end` matters only if it needs recovery: otherwise pg_control
/// knows. Such a cluster is checked only page by page, and the report says so. With `passes`, this
/// is one pass over a running cluster. `remade_status` lists the lost files that redo has made
/// anew.
CheckResult check_cluster(const StoredRelations& stored, std::optional<Lsn> wal_end,
                          const ReportOptions& options, WorkerPool& pool,
                          OnlinePasses* passes = nullptr,
                          std::span<const LostStatus> remade_status = {});

}  // namespace walkit
