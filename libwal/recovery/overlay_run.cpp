#include "libwal/recovery/overlay_run.h"

#include "heapfile/base/interrupt.h"
#include "heapfile/cluster/unlogged_relations.h"
#include "heapfile/io/files.h"
#include "libwal/redo/gate.h"
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/database/database_records.h"
#include "libwal/rmgr/storage/storage_records.h"
#include "libwal/rmgr/tablespace/tablespace_records.h"

namespace walkit {
namespace {

Locator stored_relation_of(const Record& record) {
    return record.opcode() == storage_opcode::create ? StorageCreate::decode(record).locator
                                                     : StorageTruncate::decode(record).locator;
}

class ChosenRelations final : public ReplayScope {
public:
    ChosenRelations(ClusterOverlay& overlay, const RecoveryTarget& target,
                    const OverlayOptions& options)
        : overlay_(overlay), target_(target), options_(options) {
        for (const FileKey key : overlay.chosen().keys) {
            may_be_chosen_[raw(key.number) % may_be_chosen_.size()] = true;
        }
    }

    Choice choose(const Record& record) const override {
        switch (target_.judge(record)) {
            case RecoveryTarget::Verdict::stop_before:
                return Choice::stop_before;
            case RecoveryTarget::Verdict::stop_after:
                return concerns_chosen(record) ? Choice::stop_after : Choice::skip_and_stop;
            case RecoveryTarget::Verdict::go_on:
                break;
        }
        return concerns_chosen(record) ? Choice::replay : Choice::skip;
    }

    bool sifts_effects() const override { return true; }

    bool keeps(PageEffect& effect) const override {
        const std::set<BlockNumber>& blocks = options_.only_blocks;
        if (!options_.main_forks_only && blocks.empty()) {
            return true;
        }
        effect.gate.free_space = FreeSpaceNote::none;
        const PageId page = page_of(effect);
        return page.fork == Fork::main && (blocks.empty() || blocks.contains(page.block));
    }

private:
    bool is_chosen(const Locator& locator) const {
        const ChosenFiles& chosen = overlay_.chosen();
        if (chosen.all || (may_be_chosen_[raw(locator.relation) % may_be_chosen_.size()] &&
                           chosen.has(FileKey::of(locator)))) {
            return true;
        }
        overlay_.note_skipped(FileKey::of(locator));
        return false;
    }

    bool concerns_chosen(const Record& record) const {
        if (record.blocks.empty()) {
            // An overlay keeps every tablespace inside itself, and takes no links.
            return record.rmgr == RmgrId::storage ? is_chosen(stored_relation_of(record))
                                                  : record.rmgr != RmgrId::tablespace;
        }
        bool concerns = false;
        for (const BlockRef& ref : record.blocks) {
            concerns = is_chosen(ref.locator) || concerns;
        }
        return concerns;
    }

    ClusterOverlay& overlay_;
    const RecoveryTarget& target_;
    const OverlayOptions& options_;
    std::array<bool, 4096> may_be_chosen_{};
};

DataDirectory directory_at_start(ClusterOverlay& overlay, const DataDirectory& stored,
                                 const StartingPoint& start) {
    DataDirectory directory(overlay, stored.root());
    directory.control() = start.control;
    return directory;
}

class OverlayRun final : private ReplayObserver {
public:
    OverlayRun(ClusterOverlay& overlay, const DataDirectory& stored, const StartingPoint& start,
               const RecoveryOptions& recovery, const OverlayOptions& options, WorkerPool& pool)
        : overlay_(overlay),
          stored_(stored),
          start_(start),
          recovery_(recovery),
          options_(options),
          pool_(pool),
          directory_(directory_at_start(overlay, stored, start)),
          monitor_(start, stored, recovery.warn),
          store_(directory_, pool,
                 {recovery.memory / 2, recovery.check_image, recovery.warn, {}, lost_page_sink()}),
          cluster_(directory_, store_, start.control.checkpoint) {
        cluster_.hooks.warn = recovery.warn;
        cluster_.hooks.is_consistent = [this](Lsn lsn) { return monitor_.is_consistent_at(lsn); };
    }

    OverlayResult run() {
        const ChosenRelations scope(overlay_, recovery_.target, options_);
        const ReplayEnd end = replay_log(start_.log, {start_.redo(), Lsn::max, true}, pool_, store_,
                                         cluster_, *this, &scope);
        try {
            require_arrival(end);
        } catch (const Error& error) {
            if (!options_.accept_shortfall || interrupted()) {
                throw;
            }
            options_.accept_shortfall(
                fmt::format("{}; replay stopped at {}", error.what(), result_.reach.end));
        }
        if (const std::optional<MissingPage> missing = store_.first_missing_page()) {
            if (!options_.gives_up_pages) {
                throw missing_page_error(*missing, stored_);
            }
            result_.obstacle = missing_page_error(*missing, stored_).what();
        }
        store_.flush();
        cluster_.flush(Lsn::max);
        cluster_.warn_of_lost_databases();
        write_final_control();
        return std::move(result_);
    }

private:
    LostPageSink lost_page_sink() {
        if (!options_.gives_up_pages) {
            return {};
        }
        return [this](const LostPage& lost) {
            constexpr std::size_t most_kept = 1000;
            const std::scoped_lock lock(mutex_);
            if (result_.lost_pages.size() < most_kept) {
                result_.lost_pages.emplace(lost.page, lost.cause);
            }
            if (!lost.is_missing && !result_.obstacle) {
                result_.obstacle = lost.cause;
            }
        };
    }

    void inspect(const Record& record) override {
        if (record.rmgr != RmgrId::tablespace) {
            monitor_.inspect(record);
        } else if (record.opcode() == tablespace_opcode::create) {
            make_directories(
                overlay_, directory_.tablespace_path(TablespaceCreate::decode(record).tablespace));
        }
    }
    void before_window(const Record& /*last*/) override {}
    void after_barrier(const Record& record) override {
        if (record.rmgr == RmgrId::database && database_change(record) == DatabaseChange::copy) {
            const auto copy = DatabaseCopy::decode(record);
            overlay_.note_copy(copy.source_database, copy.database);
        }
    }

    void after_records(std::span<const Record> records) override {
        for (const Record& record : options_.tracks_lengths ? records : records.first(0)) {
            for (const BlockRef& ref : record.blocks) {
                if (ref.fork == Fork::main) {
                    std::uint32_t& reached = result_.lengths[ref.locator].reached;
                    reached = std::max(reached, raw(ref.block) + 1);
                }
            }
            if (record.rmgr == RmgrId::storage && record.opcode() == storage_opcode::create) {
                const auto made = StorageCreate::decode(record);
                result_.lengths[made.locator].is_created |= made.fork == Fork::main;
            }
            if (record.rmgr == RmgrId::storage && record.opcode() == storage_opcode::truncate) {
                const auto cut = StorageTruncate::decode(record);
                if ((cut.forks & StorageTruncate::main_fork) != 0) {
                    LengthChange& length = result_.lengths[cut.locator];
                    length = {std::min(length.kept, cut.blocks),
                              std::min(length.reached, cut.blocks), length.is_created};
                }
            }
        }
    }

    bool after_window(const Record& last, std::size_t record_count) override {
        Reach& reach = result_.reach;
        reach = {last.lsn, last.end_lsn, reach.records + record_count, cluster_.last_commit_time};
        // Recovery would stop here. The overlay goes on, and reports that as its obstacle.
        if (options_.gives_up_pages && monitor_.is_consistent_at(reach.end)) {
            store_.make_missing_final(last.lsn);
        }
        if (recovery_.progress) {
            recovery_.progress({start_.redo(), reach, Lsn::invalid});
        }
        return !interrupted();
    }

    /// Nothing was written, so the target is judged afterwards. In any doubt, find_route does it.
    void require_arrival(const ReplayEnd& end) {
        using Kind = RecoveryTarget::Kind;
        const RecoveryTarget& target = recovery_.target;
        if (end.refusal) {
            std::rethrow_exception(end.refusal);
        }
        if (interrupted()) {
            throw Error("interrupted");
        }
        if (end.log.kind == LogEnd::Kind::damaged) {
            throw damage_error(end.log);
        }
        const bool has_target = target.kind != Kind::end_of_wal;
        const Route route{{start_.redo(), result_.reach.last_record + 1, true}, result_.reach};
        if (end.stopped_by_scope != has_target || !monitor_.meets_known_limits(result_.reach.end) ||
            (has_target && start_.needs_all_wal()) ||
            (target.kind == Kind::lsn && target.lsn <= start_.redo())) {
            const WarningSink silent = [](const std::string& /*text*/) {};
            const Route surveyed = find_route(start_, target, LogMonitor(start_, stored_, silent),
                                              Scrutiny::thorough, pool_);
            if (surveyed.range.stop != route.range.stop) {
                throw Error("the WAL changed while it was being read");
            }
        }
        warn_of_passed_time(start_, target, route, recovery_.warn);
    }

    /// As if a checkpoint had been made at the end, so that readers know the counters.
    void write_final_control() {
        for (const std::string_view name : {"backup_label", "tablespace_map", "postmaster.pid"}) {
            overlay_.remove(directory_.path(name));
        }
        const ControlFile& before = stored_.control();
        if (before.status == ClusterStatus::shut_down &&
            start_.control.backup_start == Lsn::invalid &&
            result_.reach.last_record == before.checkpoint_lsn) {
            return;
        }
        ControlFile& control = directory_.control();
        control.checkpoint = cluster_.counters();
        control.status = ClusterStatus::shut_down_in_recovery;
        control.min_recovery_point = result_.reach.end;
        control.min_recovery_timeline = start_.log.history().timeline_at(result_.reach.last_record);
        control.backup_start = control.backup_end = Lsn::invalid;
        control.backup_end_required = false;
        directory_.write_control();
        if (overlay_.chosen().all) {
            reset_unlogged_relations(directory_);
        }
    }

    ClusterOverlay& overlay_;
    const DataDirectory& stored_;
    const StartingPoint& start_;
    const RecoveryOptions& recovery_;
    const OverlayOptions& options_;
    WorkerPool& pool_;
    DataDirectory directory_;
    LogMonitor monitor_;
    std::mutex mutex_;
    OverlayResult result_;
    PageStore store_;
    ClusterState cluster_;
};

}  // namespace

OverlayResult replay_on_overlay(ClusterOverlay& overlay, const DataDirectory& stored,
                                const StartingPoint& start, const RecoveryOptions& recovery,
                                const OverlayOptions& options, WorkerPool& pool) {
    overlay.set_replaying(true);
    OverlayResult result = OverlayRun(overlay, stored, start, recovery, options, pool).run();
    overlay.set_replaying(false);
    return result;
}

}  // namespace walkit
