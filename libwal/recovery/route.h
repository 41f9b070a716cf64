// Finds out, before anything is written, at which record replay will stop and whether it may.
#pragma once

#include "heapfile/base/error.h"
#include "libwal/log/batch_chain.h"
#include "libwal/recovery/log_monitor.h"

namespace walkit {

/// How far a run of records goes.
struct Reach {
    Lsn last_record{};
    Lsn end{};
    std::uint64_t records = 0;
    std::optional<Timestamp> last_commit_time;
};

struct Route {
    ScanRange range;
    /// Known if the target has been found. The count and the time are those of the whole range
    /// only after a thorough survey.
    std::optional<Reach> reach;
    /// If set, the range is open and replay must stop itself at this target, which the WAL reaches.
    std::optional<RecoveryTarget> sought;
};

enum class Scrutiny : std::uint8_t {
    /// Reads only what it takes to be sure that replay will neither pass the target nor stop short
    /// of consistency. Damage elsewhere is then met during replay, which stops cleanly before it.
    as_needed,
    /// The same, for a replay that can stop itself: see Route::sought.
    ahead_of_replay,
    /// Reads all up to the target.
    thorough,
    /// And does as much of each record's redo as needs no page.
    rehearsal,
};

/// Throws DataError for damage and Error for a target that cannot be reached or stopped at.
Route find_route(const StartingPoint& start, const RecoveryTarget& target, LogMonitor monitor,
                 Scrutiny scrutiny, WorkerPool& pool);

/// Replay cannot go back, and sees no commit before its checkpoint. So, like the server, it takes
/// an earlier time to mean its own first commit.
void warn_of_passed_time(const StartingPoint& start, const RecoveryTarget& target,
                         const Route& route, const WarningSink& warn);

/// Damage as the error that stops replay.
DataError damage_error(const LogEnd& end);
DataError missing_page_error(const MissingPage& missing, const DataDirectory& directory);

}  // namespace walkit
