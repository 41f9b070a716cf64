#include "libwal/recovery/route.h"

#include <algorithm>

#include "heapfile/base/timestamp.h"
#include "heapfile/cluster/status/transaction_status.h"
#include "libwal/log/scan.h"
#include "libwal/redo/rehearsal.h"
#include "libwal/rmgr/transaction/transaction_records.h"

namespace walkit {
namespace {

using Verdict = RecoveryTarget::Verdict;

/// Reads the log from the starting point as replay would, but changes nothing.
class Surveyor {
public:
    Surveyor(const StartingPoint& start, const RecoveryTarget& target, LogMonitor& monitor,
             bool rehearses, WorkerPool& pool)
        : start_(start),
          target_(target),
          monitor_(monitor),
          rehearses_(rehearses),
          pool_(pool),
          scratch_(pool.size()) {}

    /// Returns where the log ended, if it did before the target or, if asked, before a record that
    /// brings consistent data forward.
    std::optional<LogEnd> run(bool until_consistent) {
        const auto prepare = [&](std::span<const Record> records, std::size_t worker) {
            try_planning(records, scratch_[worker]);
        };
        const auto consume = [&](std::span<const Record> records, std::size_t worker) {
            return visit(records, scratch_[worker]) && !(until_consistent && shows_a_way_on());
        };
        const LogEnd end =
            scan_log(start_.log, {start_.redo(), Lsn::max, true}, pool_, {prepare, consume});
        return end.kind == LogEnd::Kind::stopped ? std::nullopt : std::optional(end);
    }

    const Reach& reach() const { return reach_; }
    bool found_target() const { return found_target_; }

private:
    struct Scratch {
        Plan plan;
        Rehearsal rehearsal;
        const Record* refused = nullptr;
        std::exception_ptr refusal;
    };

    /// A crashed cluster loses nothing by a replay that falls short, so any record will do for it.
    bool shows_a_way_on() const {
        return (start_.needs_all_wal() && !start_.awaits_backup_end()) ||
               monitor_.meets_known_limits(reach_.last_record);
    }

    void try_planning(std::span<const Record> records, Scratch& scratch) const {
        const RecordTypeIndex& types = RecordTypeIndex::of(start_.control.version);
        scratch.refused = nullptr;
        for (const Record& record : records) {
            try {
                if (rehearses_) {
                    scratch.rehearsal.rehearse(record);
                } else {
                    scratch.plan.clear();
                    plan_record(types, record, scratch.plan);
                }
            } catch (const Error&) {
                scratch.refused = &record;
                scratch.refusal = std::current_exception();
                return;
            }
        }
    }

    bool visit(std::span<const Record> records, const Scratch& scratch) {
        const Record* last_ending = nullptr;
        for (const Record& record : records) {
            const bool refused = &record == scratch.refused;
            const Verdict verdict = refused && target_.kind != RecoveryTarget::Kind::lsn
                                        ? Verdict::go_on
                                        : target_.judge(record);
            found_target_ = verdict != Verdict::go_on;
            if (verdict == Verdict::stop_before) {
                break;
            }
            if (refused) {
                std::rethrow_exception(scratch.refusal);
            }
            if (is_landmark(record)) {
                monitor_.inspect(record);
            }
            last_ending = ends_transaction(record) ? &record : last_ending;
            reach_.last_record = record.lsn;
            reach_.end = record.end_lsn;
            ++reach_.records;
            found_target_ = found_target_ || (target_.kind == RecoveryTarget::Kind::consistency &&
                                              monitor_.is_consistent_at(reach_.end));
            if (found_target_) {
                break;
            }
        }
        if (last_ending != nullptr) {
            reach_.last_commit_time = TransactionEnd::decode(*last_ending).time;
        }
        return !found_target_;
    }

    const StartingPoint& start_;
    const RecoveryTarget& target_;
    LogMonitor& monitor_;
    bool rehearses_;
    WorkerPool& pool_;
    std::vector<Scratch> scratch_;
    Reach reach_;
    bool found_target_ = false;
};

/// Whether the source's list shows a hole between the start and `last`, or the list's own end.
bool has_gap(const StartingPoint& start, Lsn last) {
    const LogFormat& format = start.log.format();
    SegmentNumber next = format.segment_of(start.redo());
    for (const SegmentNumber number : start.log.present_segments()) {
        if (number > next && next <= format.segment_of(last)) {
            return true;
        }
        next = std::max(next, number + 1);
    }
    return false;
}

/// The record that an LSN target stops at can be found without reading what lies before it.
std::optional<Reach> look_up_lsn(const StartingPoint& start, const RecoveryTarget& target,
                                 WorkerPool& pool) {
    std::optional<Reach> reach;
    const auto take = [&](const Record& record) {
        reach = Reach{record.lsn, record.end_lsn};
        return false;
    };
    Lsn previous{};
    for_each_record(start.log, {target.lsn}, pool, [&](const Record& record) {
        previous = record.previous;
        return take(record);
    });
    if (reach && !target.inclusive) {
        reach.reset();
        if (previous >= start.redo()) {
            for_each_record(start.log, {previous, previous + 1, true}, pool, take);
        }
    }
    return reach;
}

/// Whether a transaction near the end of the WAL ends after the target time, so that replay meets
/// the target there or earlier. False if that cannot be shown cheaply.
bool last_commits_pass(const StartingPoint& start, const RecoveryTarget& target, WorkerPool& pool) {
    constexpr std::size_t most_segments = 64;
    const LogFormat& format = start.log.format();
    const std::vector<SegmentNumber> present = start.log.present_segments();
    bool has_commit = false;
    bool passes = false;
    const auto visit = [&](const Record& record) {
        has_commit = has_commit || ends_transaction(record);
        passes = target.judge(record) != Verdict::go_on;
        return !passes;
    };
    for (std::size_t back = 1; back <= std::min(present.size(), most_segments) && !has_commit;
         ++back) {
        const SegmentNumber number = present[present.size() - back];
        if (number < format.segment_of(start.redo())) {
            break;
        }
        try {
            for_each_record(start.log,
                            {std::max(format.segment_start(number), start.redo()),
                             format.segment_start(number + 1)},
                            pool, visit);
        } catch (const DataError&) {
            return false;  // It may lie past the target, where it does no harm.
        }
    }
    return passes;
}

[[noreturn]] void refuse_early_target(const RecoveryTarget& target, std::string_view why) {
    throw Error("cannot stop {}: {}", target.describe(), why);
}

/// An LSN before the start is fine only if it leads to the very first record.
void require_not_passed(const StartingPoint& start, const RecoveryTarget& target,
                        WorkerPool& pool) {
    if (target.kind != RecoveryTarget::Kind::lsn || target.lsn > start.redo()) {
        return;
    }
    for_each_record(start.log, {start.redo(), Lsn::max, true}, pool, [&](const Record& first) {
        if (first.previous >= target.lsn || !target.inclusive) {
            refuse_early_target(target,
                                fmt::format("the data directory is already at {}", start.redo()));
        }
        return false;
    });
}

/// For a transaction that has no end in the WAL from the checkpoint on.
void require_not_ended(const StartingPoint& start, const RecoveryTarget& target,
                       const DataDirectory& directory) {
    const Checkpoint& checkpoint = start.control.checkpoint;
    if (target.kind == RecoveryTarget::Kind::xid &&
        precedes(target.xid, xid_of(checkpoint.next_xid)) &&
        (precedes(target.xid, checkpoint.oldest_xid) ||
         TransactionLog(directory).status(target.xid) != TransactionStatus::in_progress)) {
        refuse_early_target(
            target, fmt::format("it had already ended at the data directory's checkpoint, at {}, "
                                "and replay cannot go back; start from an older backup",
                                start.redo()));
    }
}

/// No record need be at an exclusive LSN: it is enough that none is missing before it.
bool ends_at_target(const StartingPoint& start, const RecoveryTarget& target, const Reach& reach) {
    return target.kind == RecoveryTarget::Kind::lsn && !target.inclusive &&
           start.log.format().record_start(reach.end) >= target.lsn;
}

Error unreached_error(const RecoveryTarget& target, const Reach& reach, const LogEnd& end) {
    return Error(
        "the WAL does not reach the target ({}): it ends at {}, {} segment {}; its last record is "
        "at {}{}{}",
        target.describe(), reach.end,
        end.obstacle == Obstacle::missing_segment ? "and there is no" : "in", end.segment,
        reach.last_record,
        reach.last_commit_time
            ? fmt::format(" and its last commit was at {}", *reach.last_commit_time)
            : "",
        target.kind == RecoveryTarget::Kind::name
            ? ". A restore point from before the data directory's checkpoint needs an older backup"
            : "");
}

}  // namespace

DataError damage_error(const LogEnd& end) {
    return DataError("the WAL is damaged or incomplete: {}. The last good record is at {}",
                     end.describe(), end.last_record);
}

DataError missing_page_error(const MissingPage& missing, const DataDirectory& directory) {
    return DataError(
        R"(the record at {} changes block {} of "{}", which is missing or blank: the data directory is incomplete, or this WAL does not belong to it)",
        missing.record, missing.page.block,
        directory.relation_path(missing.page.locator, missing.page.fork));
}

void warn_of_passed_time(const StartingPoint& start, const RecoveryTarget& target,
                         const Route& route, const WarningSink& warn) {
    const Timestamp checkpoint = from_unix_seconds(start.control.checkpoint.unix_time);
    if (target.kind == RecoveryTarget::Kind::time && checkpoint > target.time && route.reach &&
        !route.reach->last_commit_time) {
        warn(fmt::format(
            "the data directory's checkpoint, of {}, is later than the target: whatever was "
            "committed between them stays in the data",
            checkpoint));
    }
}

Route find_route(const StartingPoint& start, const RecoveryTarget& target, LogMonitor monitor,
                 Scrutiny scrutiny, WorkerPool& pool) {
    using Kind = RecoveryTarget::Kind;
    require_not_passed(start, target, pool);
    const bool has_target = target.kind != Kind::end_of_wal && target.kind != Kind::consistency;
    Route route{{start.redo(), Lsn::max, true}, std::nullopt};
    if (target.kind == Kind::lsn && target.lsn > start.redo() && !start.needs_all_wal()) {
        route.reach = look_up_lsn(start, target, pool);
    }
    bool thorough = scrutiny >= Scrutiny::thorough ||
                    has_gap(start, route.reach ? route.reach->end - 1 : Lsn::max);
    // A time before the checkpoint is met at the first commit, and needs a warning.
    if (!thorough && scrutiny == Scrutiny::ahead_of_replay && target.kind == Kind::time &&
        !start.needs_all_wal() &&
        from_unix_seconds(start.control.checkpoint.unix_time) <= target.time &&
        last_commits_pass(start, target, pool)) {
        route.sought = target;
    }
    thorough = thorough || (has_target && !route.reach && !route.sought);

    Surveyor surveyor(start, target, monitor, scrutiny == Scrutiny::rehearsal, pool);
    const std::optional<LogEnd> log_end = surveyor.run(!thorough);
    if (log_end && !ends_at_target(start, target, surveyor.reach())) {
        if (log_end->kind == LogEnd::Kind::damaged) {
            throw damage_error(*log_end);
        }
        // Until a backup is consistent, its pg_xact may be ahead of the WAL.
        if (monitor.meets_known_limits(surveyor.reach().end)) {
            require_not_ended(start, target, monitor.directory());
        }
        if (has_target) {
            throw unreached_error(target, surveyor.reach(), *log_end);
        }
    }
    if (log_end || surveyor.found_target()) {
        route.reach = surveyor.reach();
        route.sought.reset();
    }
    if (!route.reach) {
        return route;
    }
    route.range.stop = route.reach->last_record + 1;
    const Lsn end = route.reach->end;
    // Damage may hide a crashed cluster's true end; naming the last good record accepts that.
    if (!monitor.meets_known_limits(end) ||
        (start.needs_all_wal() && has_record_at(start.log, end, pool))) {
        const std::string shortfall = monitor.describe_shortfall(end);
        if (!has_target) {
            throw Error("the WAL ends at {}, but {}", end, shortfall);
        }
        refuse_early_target(
            target, fmt::format("that is at {}, but {}", std::max(end, start.redo()), shortfall));
    }
    return route;
}

}  // namespace walkit
