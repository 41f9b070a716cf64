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

/// Narrows a range to a window, each record having the time of the next commit or abort. Segments
/// are bisected, so gaps and damage before the window do not matter. If they may hide a part of
/// it, the result reaches the place, so that the next reader meets them.
LogRange narrow_to_window(const Log& log, LogRange range, TimeWindow window, WorkerPool& pool);

struct ReadingStart {
    Lsn start;
    /// Whether a gap or damage stood in the way, so that some transactions may begin earlier.
    bool is_cut_short = false;
};

/// Where to read from, but not before `earliest`, to see all records of the transactions that are
/// open at `position`.
ReadingStart start_of_open_transactions(const Log& log, Lsn earliest, Lsn position,
                                        WorkerPool& pool);

}  // namespace walkit
