// Checks a cluster that has no server, as a server would find it after its recovery.
#pragma once

#include "heapfile/check/check.h"
#include "libwal/archive/wal_location.h"

namespace walkit {

struct StoppedCheckRequest {
    WalLocation wal;  ///< For its recovery. It may be empty.
    /// Where that WAL ends, if that is known already.
    std::optional<Lsn> wal_end;
    /// Leaves recovery out, so that the findings are about the files as they are stored.
    bool as_stored = false;
};

/// Nothing if pg_control can be read, or is sound and only of a kind that walkit refuses.
std::optional<FindingReport> report_damaged_control(FileSystem& fs, const std::string& root);

/// `stored` is a cluster's.
CheckResult check_stopped_cluster(const StoredRelations& stored, const StoppedCheckRequest& request,
                                  const ReportOptions& options, WorkerPool& pool);

}  // namespace walkit
