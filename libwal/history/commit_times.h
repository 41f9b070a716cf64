// The log's only clock: the times in commit and abort records.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "libwal/archive/requested_log.h"

namespace walkit {

/// Nothing unless the record commits a transaction, prepared or not.
std::optional<Timestamp> commit_time(const Record& record);
/// The same for commits and aborts alike.
std::optional<Timestamp> completion_time(const Record& record);

struct TimeWindow {
    std::optional<Timestamp> since;
    std::optional<Timestamp> until;
};

/// Narrows a range to a window, each record having the time of the next commit or abort. If
/// reading fails first, the result reaches the place, so that the next reader meets it too.
LogRange narrow_to_window(const Log& log, LogRange range, TimeWindow window, WorkerPool& pool);

}  // namespace walkit
