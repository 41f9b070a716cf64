// Rebuilds one relation's files, or one block, as of a target. The data directory is only read.
#pragma once

#include "libwal/recovery/recovery.h"

namespace walkit {

struct RebuildRequest {
    /// A name, or files by number as "1663/5/16384".
    std::string relation;
    std::optional<BlockNumber> block;  ///< Of the main fork.
    /// Missing or empty. It gets the files under the paths that they have in a cluster.
    std::string output;
};

struct RebuildSummary {
    RecoverySummary recovery;
    std::string name;  ///< At the target; the numbers if it has none.
    Locator locator;
    std::vector<std::string> files;
};

/// Throws as `recover` does, and then leaves the output as it found it.
RebuildSummary rebuild_relation(FileSystem& fs, const RecoveryOptions& options,
                                const RebuildRequest& request);

}  // namespace walkit
