// Hands out the stretches of a range, and joins the batches read from them into one chain.
#pragma once

#include "libwal/log/record_batch.h"

namespace walkit {

struct ScanRange {
    Lsn start{};
    /// Only records that start before this are read.
    Lsn stop = Lsn::max;
    /// If set, a record must start at `start`. Otherwise reading begins with the first record
    /// that starts there or later.
    bool exact_start = false;
    /// With an exact start: the record that the first must point back at, if that is known.
    Lsn previous{};
};

/// Not thread-safe; the reading between next_stretch and join is what runs in parallel.
class BatchChain {
public:
    BatchChain(const Log& log, ScanRange range);

    /// Nothing once the range or the log has ended.
    std::optional<LogStretch> next_stretch();

    /// Takes the batch of the oldest stretch not yet joined. Afterwards it holds exactly the
    /// records that come next in the log. Returns whether that changed its records.
    bool join(RecordBatch& batch);

    /// Whether an obstacle has been met.
    bool blocked() const { return end_.obstacle != Obstacle::none; }
    /// Where the chain has got to. An obstacle is judged first, which may read on in the log.
    /// Nothing if a running server has since written there: the chain then has stretches again.
    std::optional<LogEnd> finish();

private:
    bool continues_chain(const RecordBatch& batch) const;
    bool obstacle_has_gone() const;

    const Log* log_;
    ScanRange range_;
    Lsn unassigned_;  ///< Where the next stretch begins.
    Lsn expected_;    ///< Where the next record must be; invalid until the first is found.
    std::optional<SegmentNumber> announced_;
    LogEnd end_;
};

}  // namespace walkit
