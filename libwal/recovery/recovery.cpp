#include "libwal/recovery/recovery.h"

#include "heapfile/cluster/directory_lock.h"
#include "heapfile/cluster/directory_sync.h"
#include "heapfile/cluster/fork_file.h"
#include "heapfile/cluster/replication_slots.h"
#include "heapfile/cluster/shared_files.h"
#include "heapfile/cluster/status/outcomes.h"
#include "heapfile/cluster/unlogged_relations.h"
#include "heapfile/io/files.h"
#include "libwal/log/scan.h"
#include "libwal/recovery/end/finish.h"
#include "libwal/recovery/promotion.h"
#include "libwal/recovery/replay_run.h"
#include "libwal/recovery/start/configured_target.h"
#include "libwal/recovery/wal_gap.h"
#include "libwal/rmgr/tablespace/tablespace_records.h"

namespace walkit {
namespace {

/// Why a tablespace's link may lead to no files.
enum class AbsenceCause : std::uint8_t {
    none,
    half_dropped,  ///< The drop was cut short, or copied while under way.
    made_during_backup,
};

struct EmptyTablespace {
    TablespaceLocation location;
    AbsenceCause cause;
};

class Recovery {
public:
    Recovery(DataDirectory& directory, const RecoveryOptions& options,
             const ConfiguredTarget& configured)
        : directory_(directory),
          options_(options),
          configured_(configured),
          pool_(options.jobs),
          supply_(directory, options.wal, options.jobs),
          start_(find_starting_point(
              directory, supply_,
              options.finish ? TimelineChoice{TimelineChoice::Kind::current} : options.timeline,
              pool_)) {}

    RecoverySummary run() {
        const Route route = check_all();
        const bool is_shut_down = directory_.control().status == ClusterStatus::shut_down;
        if (const std::optional<Reach> rest = resting_place(route);
            rest && !options_.promote && (!options_.finish || is_shut_down)) {
            RecoverySummary result = summary(*rest, true);
            result.finished = options_.finish;
            if (options_.finish && !options_.dry_run) {
                directory_.write_control();  // The run that wrote it may have died before its sync.
            }
            return result;
        }
        check_cluster_state();
        if (options_.dry_run) {
            return summary(route.reach.value_or(Reach{}), false);
        }

        enter_recovery();
        ReplayRun replay(directory_, start_, monitor(options_.warn), pool_,
                         {options_.memory, options_.check_image, options_.warn},
                         progress_sink(route));
        replay.replay(route);
        RecoverySummary result = summary(replay.reach(), false);
        if (options_.promote) {
            result.promoted_to =
                promote(replay.cluster(), start_.log,
                        {result.reach.last_record, result.reach.end, options_.target.describe()});
        } else if (options_.finish) {
            finish_recovery(replay.cluster(), start_.log, result.reach, pool_);
            result.finished = true;
        }
        return result;
    }

private:
    /// Writes nothing.
    Route check_all() {
        check_tablespaces();
        require_no_stray_link(directory_, start_.tablespace_map);
        if (options_.promote) {
            check_promotion(directory_);
        } else if (options_.finish) {
            check_finish(directory_, supply_);
        }
        // A warning is given once: by the survey if nothing is replayed, otherwise by the replay.
        const WarningSink silent = [](const std::string& /*text*/) {};
        Route route =
            find_route(start_, options_.target, monitor(options_.dry_run ? options_.warn : silent),
                       options_.dry_run ? Scrutiny::rehearsal : Scrutiny::ahead_of_replay, pool_);
        warn_of_passed_time(start_, options_.target, route, options_.warn);
        if (options_.finish && route.reach) {
            require_end_of_log(start_.log, *route.reach, pool_);
        }
        return route;
    }

    /// Reads the small files that a run needs, so that a damaged one stops it before it writes.
    void check_cluster_state() {
        DataDirectory entered = directory_;
        entered.control() = start_.control;
        PageStore no_pages(entered, pool_, {});
        const ClusterState state(entered, no_pages, start_.control.checkpoint);
        read_replication_slots(entered);
        for (const LostStatus& lost : find_lost_status_files(entered)) {
            options_.warn(fmt::format(
                "{}; recovery makes it anew, as the server would, and its earlier transactions "
                "then count as rolled back",
                to_string(lost)));
        }
    }

    LogMonitor monitor(const WarningSink& warn) const { return {start_, directory_, warn}; }

    RecoverySummary summary(const Reach& reach, bool already_there) const {
        return {already_there ? reach.end : start_.redo(), reach,
                start_.log.history().timeline_at(reach.last_record), already_there, std::nullopt};
    }

    void check_tablespaces() {
        for (TablespaceLocation& location : start_.tablespace_map) {
            location.path = directory_.writable_location(
                location.path, fmt::format("tablespace {}", location.tablespace));
            directory_.require_tablespace_files(location.tablespace, location.path);
        }
        // On a disk that is not mounted, replay would start the files afresh and the real ones
        // would miss its changes for good.
        for (const Oid tablespace : directory_.tablespaces()) {
            const std::optional<std::string> location =
                directory_.writable_link_target(directory_.tablespace_link(tablespace));
            if (!location || directory_.fs().exists(directory_.tablespace_path(tablespace))) {
                continue;
            }
            const AbsenceCause cause = explain_absence(tablespace);
            if (cause == AbsenceCause::none) {
                directory_.require_tablespace_files(tablespace, *location);
            }
            empty_tablespaces_.push_back({{tablespace, *location}, cause});
        }
    }

    AbsenceCause explain_absence(Oid tablespace) {
        const bool end_is_unknown = start_.needs_all_wal() || start_.awaits_backup_end();
        const ScanRange held{start_.redo(),
                             end_is_unknown ? Lsn::max : start_.control.min_recovery_point, true};
        AbsenceCause cause = AbsenceCause::none;
        for_each_record(start_.log, held, pool_, [&](const Record& record) {
            if (record.rmgr != RmgrId::tablespace) {
                return true;
            }
            if (record.opcode() == tablespace_opcode::drop &&
                TablespaceDrop::decode(record).tablespace == tablespace) {
                cause = AbsenceCause::half_dropped;
            } else if (record.opcode() == tablespace_opcode::create &&
                       start_.control.backup_start != Lsn::invalid &&
                       TablespaceCreate::decode(record).tablespace == tablespace) {
                cause = AbsenceCause::made_during_backup;
            }
            return cause == AbsenceCause::none;
        });
        return cause;
    }

    /// Where the directory stands, if it is wholly written and the route leads no further.
    std::optional<Reach> resting_place(const Route& route) {
        const ControlFile& stored = directory_.control();
        if (!route.reach || start_.control.backup_start != Lsn::invalid) {
            return std::nullopt;
        }
        Reach rest{route.reach->last_record, stored.min_recovery_point};
        if (stored.status == ClusterStatus::shut_down) {
            rest.end = first_record_from(stored.checkpoint_lsn).last_end;
        } else if (stored.status != ClusterStatus::shut_down_in_recovery ||
                   stored.unix_time != stored.checkpoint.unix_time) {
            // A server can stop in recovery with pages unwritten. The time tells its stop from
            // ours.
            return std::nullopt;
        }
        return route.reach->end == rest.end ? std::optional(rest) : std::nullopt;
    }

    LogEnd first_record_from(Lsn lsn) {
        return for_each_record(start_.log, {lsn, lsn + 1, true}, pool_,
                               [](const Record& /*record*/) { return false; });
    }

    void enter_recovery() {
        FileSystem& fs = directory_.fs();
        // Without a signal file a server would end recovery wherever pg_wal ends, and open with
        // pages from later than that.
        if (!supply_.is_local()) {
            configured_.leave_signal_file();
        }
        for (const auto& [location, cause] : empty_tablespaces_) {
            // Now, because a later run may no longer know that this was a backup.
            if (cause == AbsenceCause::made_during_backup) {
                make_directories(fs, location.path);
                fs.copy_ownership(directory_.root(), location.path);
                make_directories(
                    fs, join_path(location.path, tablespace_version_name(directory_.version())));
            }
            directory_.link_tablespace(location.tablespace, location.path);
        }
        directory_.claim_tablespaces();
        for (const TablespaceLocation& location : start_.tablespace_map) {
            directory_.link_tablespace(location.tablespace, location.path);
        }
        // A crash, or a killed run, leaves writes that replay will find done and so not sync.
        const ClusterStatus status = directory_.control().status;
        if (status != ClusterStatus::shut_down && status != ClusterStatus::shut_down_in_recovery) {
            remove_fork_drafts(directory_);
            sync_data_directory(directory_, pool_);
        }
        directory_.control() = start_.control;
        directory_.write_control();
        retire_backup_files(directory_);
        clear_unlogged_relations(directory_);
    }

    ReplayRun::ProgressSink progress_sink(const Route& route) const {
        if (!options_.progress) {
            return {};
        }
        Lsn expected_end = route.reach ? route.reach->end : Lsn::invalid;
        if (const auto present = start_.log.present_segments(); !route.reach && !present.empty()) {
            expected_end = start_.log.format().segment_start(present.back() + 1);
        }
        return [this, expected_end](const Reach& reach) {
            options_.progress({start_.redo(), reach, expected_end});
        };
    }

    DataDirectory& directory_;
    const RecoveryOptions& options_;
    const ConfiguredTarget& configured_;
    WorkerPool pool_;
    WalSupply supply_;
    StartingPoint start_;
    std::vector<EmptyTablespace> empty_tablespaces_;
};

/// Whether replay along the timeline that the user numbered passes the place of the promotion.
bool leads_to_promotion(const DataDirectory& directory, const RecoveryOptions& options, Lsn place) {
    const ControlFile& control = directory.control();
    WalSupply supply(directory, options.wal, 1);
    const TimelineHistory history = TimelineHistory::read(supply, options.timeline.number);
    const TimelineHistory::Span* const parent = history.find(control.checkpoint.previous_timeline);
    return parent != nullptr && parent->end >= place;
}

/// The summary for a directory that an earlier run promoted at this very target.
std::optional<RecoverySummary> find_earlier_promotion(const DataDirectory& directory,
                                                      const RecoveryOptions& options) {
    const std::optional<PromotionPoint> promotion = last_promotion(directory);
    if (!promotion || promotion->reason != options.target.describe() ||
        (options.timeline.kind == TimelineChoice::Kind::numbered &&
         !leads_to_promotion(directory, options, promotion->end))) {
        return std::nullopt;
    }
    const ControlFile& control = directory.control();
    const TimelineId timeline = control.checkpoint.timeline;
    Reach reach{control.checkpoint_lsn, control.checkpoint_lsn};
    if (options.target.kind == RecoveryTarget::Kind::end_of_wal) {
        // The end of the WAL moves on once a copy of the promoted cluster has run.
        WalSupply supply(directory, options.wal, 1);
        WorkerPool pool(1);
        const LogEnd end = for_each_record(
            Log(supply, TimelineHistory::read(supply, timeline)), {reach.end, Lsn::max, true}, pool,
            [&](const Record& record) { return record.lsn == reach.end; });
        if (end.last_record != control.checkpoint_lsn) {
            return std::nullopt;
        }
    }
    return RecoverySummary{reach.end, reach, timeline, true, timeline};
}

RecoverySummary recover_unless_promoted(DataDirectory& directory, const RecoveryOptions& given) {
    const ConfiguredTarget configured(directory);
    if (given.finish) {
        return Recovery(directory, given, configured).run();
    }
    const RecoveryOptions options = configured.apply_to(given);
    std::optional<RecoverySummary> earlier = find_earlier_promotion(directory, options);
    if (const auto former = configured.as_before_promotion(options); former && !earlier) {
        earlier = find_earlier_promotion(directory, *former);
    }
    return earlier ? *earlier : Recovery(directory, options, configured).run();
}

}  // namespace

RecoverySummary recover(FileSystem& fs, const RecoveryOptions& options) {
    DataDirectory directory(fs, options.data_directory, options.tablespaces);
    std::optional<DirectoryLock> lock;
    if (!options.dry_run) {
        lock.emplace(fs, directory.root());
        directory.reread_control();
        settle_promotion(directory);
    } else if (const std::optional<std::string> user =
                   describe_directory_user(fs, directory.root())) {
        throw Error("{}", *user);
    }
    const RecoverySummary summary = recover_unless_promoted(directory, options);
    // Also when there was nothing to replay: the run that did it may have been killed here.
    if (!options.dry_run && !options.wal.empty()) {
        settle_wal_gap(directory, options.jobs, options.warn);
    }
    return summary;
}

}  // namespace walkit
