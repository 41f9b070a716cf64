// Ends recovery: the cluster goes onto a new timeline, cleanly shut down.
#pragma once

#include "libwal/log/log.h"
#include "libwal/rmgr/cluster_state.h"

namespace walkit {

struct PromotionPoint {
    /// The start and end of the last record that was replayed.
    Lsn last_record{};
    Lsn end{};
    /// Why recovery stopped there, for the history file: "before transaction 741".
    std::string reason;
};

/// Throws unless promote may write to the cluster's pg_wal. Writes nothing.
void check_promotion(const DataDirectory& directory);

/// The cluster must be locked and consistent, with all its pages synced and pg_control's
/// minRecoveryPoint at `point.end`. Returns the new timeline.
TimelineId promote(ClusterState& state, const Log& log, const PromotionPoint& point);

/// Finishes or takes back a promotion that was cut short, whichever pg_control says. Call it
/// under the lock, before looking at the timelines in pg_wal.
void settle_promotion(const DataDirectory& directory);

/// If promote was the last thing to happen to the cluster, the end and reason that it was given.
std::optional<PromotionPoint> last_promotion(const DataDirectory& directory);

}  // namespace walkit
