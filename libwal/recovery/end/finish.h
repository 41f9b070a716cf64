// Ends crash recovery on the cluster's own timeline, so that its standbys and its archive go on.
#pragma once

#include "libwal/recovery/route.h"
#include "libwal/rmgr/cluster_state.h"

namespace walkit {

/// Throws Error unless the server, started here, would end recovery on this timeline.
void check_finish(const DataDirectory& directory, const WalSupply& supply);

/// Throws Error if new records after `reach` would take the place of valid ones. Otherwise returns
/// what lies there.
LogEnd require_end_of_log(const Log& log, const Reach& reach, WorkerPool& pool);

/// The cluster must be locked and consistent, with all its pages synced. If this is cut short, the
/// next recovery replays what it appended, as after a server that was killed at this point.
void finish_recovery(ClusterState& state, const Log& log, const Reach& reach, WorkerPool& pool);

}  // namespace walkit
