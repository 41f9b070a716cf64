#include "libwal/recovery/replay_run.h"

#include "heapfile/base/interrupt.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

/// The most work that a killed run has to repeat, if the log has checkpoints enough.
constexpr std::chrono::seconds restartpoint_interval{60};

class UpToTarget final : public ReplayScope {
public:
    explicit UpToTarget(RecoveryTarget target) : target_(std::move(target)) {}

    Choice choose(const Record& record) const override {
        const RecoveryTarget::Verdict verdict = target_.judge(record);
        if (verdict == RecoveryTarget::Verdict::go_on) {
            return Choice::replay;
        }
        return verdict == RecoveryTarget::Verdict::stop_before ? Choice::stop_before
                                                               : Choice::stop_after;
    }
    bool sifts_effects() const override { return false; }

private:
    RecoveryTarget target_;
};

}  // namespace

ReplayRun::ReplayRun(DataDirectory& directory, const StartingPoint& start, LogMonitor monitor,
                     WorkerPool& pool, const PageStoreOptions& options, ProgressSink progress)
    : directory_(&directory),
      start_(&start),
      monitor_(std::move(monitor)),
      pool_(&pool),
      store_(directory, pool, options),
      cluster_(directory, store_, start.control.checkpoint),
      progress_(std::move(progress)),
      settings_at_checkpoint_(start.control.settings),
      last_restartpoint_(std::chrono::steady_clock::now()) {
    cluster_.hooks.warn = options.warn;
    cluster_.hooks.is_consistent = [this](Lsn record) { return monitor_.is_consistent_at(record); };
}

void ReplayRun::replay(const Route& route) {
    const ScanRange& range = route.range;
    const UpToTarget scope(route.sought.value_or(RecoveryTarget{}));
    const ReplayEnd end = replay_log(start_->log, range, *pool_, store_, cluster_, *this,
                                     route.sought ? &scope : nullptr);
    bool finished = end.stopped_by_scope;
    if (!route.sought) {
        finished = range.stop == Lsn::max ? end.log.kind == LogEnd::Kind::clean
                                          : reach_.last_record + 1 == range.stop;
    }
    const bool consistent =
        monitor_.meets_known_limits(reach_.end) && (finished || !start_->needs_all_wal());
    if (consistent) {
        require_no_missing_page();
    }

    make_restartpoint();
    cluster_.warn_of_lost_databases();
    ControlFile& control = directory_->control();
    // A stop says that all up to minRecoveryPoint is written, and an earlier run may have raised
    // that past this run's reach.
    if (consistent || (!start_->needs_all_wal() && reach_.end >= control.min_recovery_point)) {
        raise_min_recovery_point(reach_.last_record, reach_.end);
        control.status = ClusterStatus::shut_down_in_recovery;
        // Not the clock's time, so that a repeated run ends in the same bytes.
        control.unix_time = control.checkpoint.unix_time;
        directory_->write_control();
    }

    try {
        if (end.refusal) {
            std::rethrow_exception(end.refusal);
        }
        if (!finished && end.log.kind != LogEnd::Kind::stopped) {
            throw damage_error(end.log);
        }
        if (!finished) {
            throw Error("{}; run the same command again to go on",
                        interrupted() ? "interrupted" : "the WAL changed while it was being read");
        }
        if (!consistent) {
            throw Error("the WAL ends there, but {}", monitor_.describe_shortfall(reach_.end));
        }
    } catch (Error& error) {
        error.add_context(fmt::format("stopped at {}", reach_.end));
        throw;
    }
}

void ReplayRun::before_window(const Record& last) {
    const ControlFile& control = directory_->control();
    if (control.backup_start != Lsn::invalid ||
        (!start_->needs_all_wal() && last.end_lsn > control.min_recovery_point)) {
        raise_min_recovery_point(last.lsn, last.end_lsn);
        write_control();
    }
}

void ReplayRun::raise_min_recovery_point(Lsn last_record, Lsn end) {
    ControlFile& control = directory_->control();
    if (end > control.min_recovery_point) {
        control.min_recovery_point = end;
        control.min_recovery_timeline = start_->log.history().timeline_at(last_record);
    }
    // From here on minRecoveryPoint alone says where the backup is consistent.
    if (monitor_.meets_known_limits(end)) {
        control.backup_start = control.backup_end = Lsn::invalid;
        control.backup_end_required = false;
    }
}

void ReplayRun::after_barrier(const Record& record) {
    if (is_checkpoint(record) &&
        (cluster_.restartpoint_due() ||
         std::chrono::steady_clock::now() - last_restartpoint_ > restartpoint_interval)) {
        make_restartpoint();
    }
}

bool ReplayRun::after_window(const Record& last, std::size_t record_count) {
    reach_ = {last.lsn, last.end_lsn, reach_.records + record_count, cluster_.last_commit_time};
    if (monitor_.is_consistent_at(reach_.end)) {
        store_.make_missing_final(last.lsn);
        require_no_missing_page();
    }
    if (progress_) {
        progress_(reach_);
    }
    return !interrupted();
}

void ReplayRun::make_restartpoint() {
    ControlFile& control = directory_->control();
    const std::optional<ReplayedCheckpoint>& latest = cluster_.latest_checkpoint();
    store_.sync();
    // A missing page is an error unless its relation is dropped later. A rerun must meet it again.
    const bool advances =
        latest && latest->lsn > control.checkpoint_lsn && !store_.first_missing_page();
    cluster_.flush(advances ? latest->content.redo : control.checkpoint.redo);
    if (advances) {
        control.checkpoint_lsn = latest->lsn;
        control.checkpoint = latest->content;
        settings_at_checkpoint_ = control.settings;
        write_control();
    }
    last_restartpoint_ = std::chrono::steady_clock::now();
}

void ReplayRun::require_no_missing_page() const {
    if (const std::optional<MissingPage> missing = store_.first_missing_page()) {
        throw missing_page_error(*missing, *directory_);
    }
}

void ReplayRun::write_control() {
    ControlFile control = directory_->control();
    control.settings = settings_at_checkpoint_;
    write_control_file(directory_->fs(), directory_->root(), control);
}

}  // namespace walkit
