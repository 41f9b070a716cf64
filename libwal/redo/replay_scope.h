// Narrows a replay to some records and some pages.
#pragma once

#include "libwal/rmgr/plan.h"

namespace walkit {

/// The threads that plan ask it at once, also about records that turn out not to be in the log.
class ReplayScope {
public:
    enum class Choice : std::uint8_t {
        replay,
        skip,
        stop_before,    ///< Replay ends, without this record.
        stop_after,     ///< The record is replayed, and is the last.
        skip_and_stop,  ///< The record counts as the last, but has no effect.
    };

    ReplayScope() = default;
    ReplayScope(const ReplayScope&) = delete;
    ReplayScope& operator=(const ReplayScope&) = delete;
    virtual ~ReplayScope() = default;

    /// An Error refuses the record.
    virtual Choice choose(const Record& record) const = 0;
    /// Whether `keeps` is to be asked at all.
    virtual bool sifts_effects() const = 0;
    /// Whether to carry out one effect of a record that is replayed. It may change the gate.
    virtual bool keeps(PageEffect& /*effect*/) const { return true; }
};

}  // namespace walkit
