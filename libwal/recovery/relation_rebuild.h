// Rebuilds some relations' files, or some blocks, as of a target. The data directory is only read.
#pragma once

#include <set>

#include "libwal/recovery/recovery.h"

namespace walkit {

struct RebuildRequest {
    /// Names, or files by number as "1663/5/16384".
    std::vector<std::string> relations;
    std::set<BlockNumber> blocks;  ///< Of each main fork; none means the whole relations.
    /// Missing or empty. It gets the files under the paths that they have in a cluster.
    std::string output;
};

struct RebuiltRelation {
    std::string name;  ///< At the target; the numbers if it has none.
    Locator locator;
    std::vector<std::string> files;
};

struct RebuildSummary {
    RecoverySummary recovery;
    std::vector<RebuiltRelation> relations;
};

/// Throws as `recover` does, and then leaves the output as it found it.
RebuildSummary rebuild_relation(FileSystem& fs, const RecoveryOptions& options,
                                const RebuildRequest& request);

}  // namespace walkit
