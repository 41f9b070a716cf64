// How far in WAL a data directory's files have come, and whether they have all come that far.
#pragma once

#include "heapfile/cluster/data_directory.h"

namespace walkit {

struct ClusterPosition {
    enum class State : std::uint8_t {
        settled,
        /// walreplay stopped it past its last restartpoint, and has written everything.
        replayed,
        /// A server stopped there, and may have dropped changes that it would replay again.
        paused,
        needs_recovery,
    };

    State state{};
    /// The end of the last record applied; if recovery is needed, where that will start.
    Lsn lsn{};
    /// Unless it is consistent: `"data" still needs recovery (it is a base backup)`.
    std::string lack;

    /// Whether all its files stand at `lsn`.
    bool is_consistent() const { return state <= State::replayed; }
    /// What a reader of findings must know, unless it is consistent.
    std::string caution() const {
        return lack + ", so its pages need not agree with each other; run walreplay on it first";
    }

    static ClusterPosition of(const DataDirectory& cluster);
};

}  // namespace walkit
