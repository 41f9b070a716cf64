// Reads a range of the log on all workers and hands its records over in order.
#pragma once

#include <functional>

#include "heapfile/base/worker_pool.h"
#include "libwal/log/batch_chain.h"

namespace walkit {

/// Both functions get a run of consecutive records, valid until `consume` returns, and the number
/// of the worker that holds them. A worker holds one run at a time.
struct ScanHandlers {
    /// Optional. Runs on all workers at once, before the run is known to join up with the one
    /// before: it should only fill scratch space of that worker's, starting afresh each time.
    /// If it throws, the exception is raised when the run's turn comes, in place of `consume`.
    std::function<void(std::span<const Record>, std::size_t worker)> prepare;
    /// Runs in log order, one call at a time. Returning false stops the scan.
    std::function<bool(std::span<const Record>, std::size_t worker)> consume;
};

/// The end has been judged: see LogEnd::Kind.
LogEnd scan_log(const Log& log, ScanRange range, WorkerPool& pool, const ScanHandlers& handlers);

/// The simple form: `visit` sees each record in order, and returns false to stop.
LogEnd for_each_record(const Log& log, ScanRange range, WorkerPool& pool,
                       const std::function<bool(const Record&)>& visit);

}  // namespace walkit
