// The steps that every end of recovery has, on a new timeline or on the same.
#pragma once

#include "libwal/log/log_writer.h"
#include "libwal/rmgr/cluster_state.h"

namespace walkit {

/// What the server would otherwise do on leaving recovery, to files that no record describes.
void prepare_for_new_work(ClusterState& state);

/// Returns what the record holds.
Checkpoint append_shutdown_checkpoint(LogWriter& writer, ClusterState& state, TimelineId timeline);

/// Makes the cluster one that was cleanly shut down at this checkpoint, which is durable.
void shut_down_at(const Checkpoint& checkpoint, ClusterState& state);

}  // namespace walkit
