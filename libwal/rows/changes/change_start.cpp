#include "libwal/rows/changes/change_start.h"

#include "heapfile/base/timestamp.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

/// No record points back at the checkpoint before, so this reads one segment after another,
/// backwards, until the WAL has a gap.
class CheckpointWalk {
public:
    CheckpointWalk(const Log& log, const Checkpoint& newest, WorkerPool& pool)
        : log_(log), pool_(pool), current_(newest), unread_until_(newest.redo) {}

    /// Goes back to the first checkpoint that will do, or else to the oldest.
    const Checkpoint& go_back_until(const std::function<bool(const Checkpoint&)>& will_do) {
        while (!will_do(current_) && step_back()) {
        }
        return current_;
    }

private:
    bool step_back() {
        while (found_.empty()) {
            if (!read_previous_segment()) {
                return false;
            }
        }
        const Checkpoint earlier = found_.back();
        while (unread_until_ > earlier.redo) {
            if (!read_previous_segment()) {
                return false;
            }
        }
        current_ = earlier;
        found_.pop_back();
        return true;
    }

    bool read_previous_segment() {
        const LogFormat& format = log_.format();
        const Lsn start = format.segment_start(format.segment_of(unread_until_ - 1));
        if (start == Lsn::invalid || !log_.open(format.segment_of(start)).segment) {
            return false;
        }
        std::vector<Checkpoint> checkpoints;
        const LogEnd end =
            for_each_record(log_, {start, unread_until_}, pool_, [&](const Record& record) {
                if (is_checkpoint(record)) {
                    checkpoints.push_back(CheckpointRecord::decode(record).content);
                }
                return true;
            });
        if (end.kind == LogEnd::Kind::damaged) {
            return false;
        }
        found_.insert(found_.begin(), checkpoints.begin(), checkpoints.end());
        unread_until_ = start;
        return true;
    }

    const Log& log_;
    WorkerPool& pool_;
    Checkpoint current_;
    Lsn unread_until_;
    std::vector<Checkpoint> found_;  ///< Those before current_, oldest first.
};

bool is_older_than_its_wal(const DataDirectory& directory, const StartingPoint& stored,
                           WorkerPool& pool) {
    const ControlFile& control = directory.control();
    if (stored.control.backup_start != Lsn::invalid) {
        return true;
    }
    if (control.status != ClusterStatus::shut_down &&
        control.status != ClusterStatus::shut_down_in_recovery) {
        return false;
    }
    const LogEnd checkpoint =
        for_each_record(stored.log, {control.checkpoint_lsn, control.checkpoint_lsn + 1, true},
                        pool, [](const Record& /*record*/) { return false; });
    return has_record_at(stored.log, std::max(checkpoint.last_end, control.min_recovery_point),
                         pool);
}

}  // namespace

ChangeStart find_change_start(const DataDirectory& directory, const StartingPoint& stored,
                              const ChangeRequest& request, WorkerPool& pool) {
    ChangeStart start{.first_commit = request.start.value_or(Lsn::invalid),
                      .source_is_older = is_older_than_its_wal(directory, stored, pool)};
    CheckpointWalk walk(stored.log, stored.control.checkpoint, pool);
    const auto go_back_before = [&](Xid xid) {
        return walk.go_back_until(
            [&](const Checkpoint& it) { return !precedes(xid, xid_of(it.next_xid)); });
    };
    if (!request.xids.empty()) {
        for (const Xid xid : request.xids) {
            start.checkpoint = go_back_before(xid);
        }
        return start;
    }
    if (!request.start && !request.window.since && start.source_is_older) {
        start.first_commit = stored.redo();
    }
    start.checkpoint = walk.go_back_until([&](const Checkpoint& it) {
        // A checkpoint's time is in whole seconds.
        return it.redo <= start.first_commit ||
               (request.window.since &&
                from_unix_seconds(it.unix_time + 1) <= *request.window.since);
    });
    // Those that were open then began earlier.
    if (is_normal(start.checkpoint.oldest_active_xid)) {
        start.checkpoint = go_back_before(start.checkpoint.oldest_active_xid);
    }
    return start;
}

}  // namespace walkit
