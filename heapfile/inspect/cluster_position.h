// How far in WAL a data directory's files have come, and whether they have all come that far.
#pragma once

#include "heapfile/cluster/data_directory.h"

namespace walkit {

struct ClusterPosition {
    enum class State : std::uint8_t {
        settled,
        /// Stopped in recovery past its last restartpoint. walreplay has then written everything,
        /// but a server may have dropped changes that it would replay again.
        paused,
        needs_recovery,
    };

    State state{};
    /// The end of the last record applied; if recovery is needed, where that will start.
    Lsn lsn{};
    /// What a reader of findings must know, unless the state is settled.
    std::string caution;

    static ClusterPosition of(const DataDirectory& cluster);
};

}  // namespace walkit
