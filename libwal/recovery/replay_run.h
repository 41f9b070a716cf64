// One run of the engine on a data directory, with pg_control kept true throughout.
//
// Whatever happens, the directory stays one that recovery can go on from:
// - minRecoveryPoint is raised, durably, before any effect of a window can reach the disk;
// - the checkpoint in pg_control moves only to one that has been replayed, after a sync.
#pragma once

#include <chrono>

#include "libwal/recovery/route.h"
#include "libwal/redo/engine.h"
#include "libwal/rmgr/cluster_state.h"

namespace walkit {

class ReplayRun final : private ReplayObserver {
public:
    using ProgressSink = std::function<void(const Reach&)>;

    /// The directory's pg_control must already be the starting point's.
    ReplayRun(DataDirectory& directory, const StartingPoint& start, LogMonitor monitor,
              WorkerPool& pool, const PageStoreOptions& options, ProgressSink progress);

    /// Replays the route, or as much as can be, and leaves the directory as a stopped standby.
    /// Then throws if it fell short, or if the data is not consistent.
    void replay(const Route& route);

    const Reach& reach() const { return reach_; }
    ClusterState& cluster() { return cluster_; }

private:
    void inspect(const Record& record) override { monitor_.inspect(record); }
    void before_window(const Record& last) override;
    void after_barrier(const Record& record) override;
    bool after_window(const Record& last, std::size_t record_count) override;

    void raise_min_recovery_point(Lsn last_record, Lsn end);
    void make_restartpoint();
    void require_no_missing_page() const;
    void write_control();

    DataDirectory* directory_;
    const StartingPoint* start_;
    LogMonitor monitor_;
    WorkerPool* pool_;
    PageStore store_;
    ClusterState cluster_;
    ProgressSink progress_;
    Reach reach_;
    /// Those in force at pg_control's checkpoint, where a repeated run must find them.
    ServerSettings settings_at_checkpoint_;
    std::chrono::steady_clock::time_point last_restartpoint_;
};

}  // namespace walkit
