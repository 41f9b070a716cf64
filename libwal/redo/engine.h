// Replays a range of the log, a window of batches at a time. While the lanes apply one window,
// idle workers read and plan the next. Barriers cut a window into spans.
#pragma once

#include "libwal/log/batch_chain.h"
#include "libwal/redo/page_store.h"
#include "libwal/redo/planned_batch.h"

namespace walkit {

class ClusterState;

/// How recovery steers the engine. Called on the engine's own thread, with the workers idle.
class ReplayObserver {
public:
    ReplayObserver() = default;
    ReplayObserver(const ReplayObserver&) = delete;
    ReplayObserver& operator=(const ReplayObserver&) = delete;
    virtual ~ReplayObserver() = default;

    /// Sees each landmark before its window is applied. An Error refuses it.
    virtual void inspect(const Record& record) = 0;
    /// From now on the effects of all records up to this one may reach the disk.
    virtual void before_window(const Record& last) = 0;
    /// All effects up to the barrier's record have been applied, and no later ones.
    virtual void after_barrier(const Record& record) = 0;
    /// Sees all records of a window, a run at a time, once the window has been applied.
    virtual void after_records(std::span<const Record> /*records*/) {}
    /// The same as after_barrier, for a window's last record. Returning false ends replay.
    virtual bool after_window(const Record& last, std::size_t record_count) = 0;
};

struct ReplayEnd {
    LogEnd log;
    /// Why the next record could not be replayed, if that ended replay. All before it were.
    std::exception_ptr refusal;
    bool stopped_by_scope = false;
};

/// If this throws, a window may be half applied, and the store and the state must be abandoned.
ReplayEnd replay_log(const Log& log, ScanRange range, WorkerPool& pool, PageStore& store,
                     ClusterState& cluster, ReplayObserver& observer,
                     const ReplayScope* scope = nullptr);

}  // namespace walkit
