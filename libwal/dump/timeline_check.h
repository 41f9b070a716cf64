// Checks the records and the files along one timeline's history.
#pragma once

#include "libwal/dump/verify.h"

namespace walkit {

/// A part of the log that one pass checks.
struct VerifiedPart {
    LogRange range;
    /// Whether another run checks what comes before. Faults then belong to the part in which they
    /// lie, and reading begins early enough to meet them as one run over everything would.
    bool adjoins = false;
};

/// Reads the part of a history that its ancestors' checks have not covered.
class TimelineCheck {
public:
    TimelineCheck() = default;
    TimelineCheck(const TimelineCheck&) = delete;
    TimelineCheck& operator=(const TimelineCheck&) = delete;
    virtual ~TimelineCheck() = default;

    virtual const TimelineHistory& history() const = 0;
    virtual std::span<const SegmentNumber> present() const = 0;

    /// Records before `own_from` have been counted already.
    virtual void run(VerifiedPart part, Lsn own_from) = 0;
    /// Of the last run: the end of its last record, and how it ended.
    virtual Lsn last_end() const = 0;
    virtual const LogEnd& ending() const = 0;
};

std::unique_ptr<TimelineCheck> make_timeline_check(Log log, WorkerPool& pool,
                                                   const VerifyHandlers& handlers);

}  // namespace walkit
