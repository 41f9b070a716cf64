#include "libwal/redo/engine.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/redo/work_queues.h"
#include "libwal/rmgr/cluster_state.h"

namespace walkit {
namespace {

constexpr std::size_t max_batches_per_window = 128;
/// A shorter span is applied on one thread: handing it out would take longer.
constexpr std::size_t least_parallel_records = 256;
/// A page that bulk loading changed this much WAL ago may still be being filled.
constexpr std::uint64_t filling_distance = 64 << 10;
/// A window that ends in a longer record is not held in memory beside the next.
constexpr std::uint32_t longest_record_read_past = 16 << 20;

/// A small window stays in the processor's cache, but each may cost a sync of pg_control.
std::size_t batches_per_window(std::size_t workers, bool syncs) {
    return std::min((syncs ? 8 : 4) * workers, max_batches_per_window);
}

struct Window {
    std::vector<PlannedBatch> batches;
    std::vector<std::size_t> readers;   ///< The worker that last filled each batch.
    std::vector<LogStretch> stretches;  ///< One for each batch in use.

    /// So that a long record goes before any thread reads another.
    void release() {
        for (PlannedBatch& batch : batches) {
            batch.batch().clear();
        }
    }
};

/// A place between two records of a window, and between two of its cluster effects.
struct Cut {
    std::size_t batch = 0;
    std::size_t record = 0;
    std::size_t cluster_effect = 0;
};

/// The effects of the records from `first` to before `end`.
template <class Effect>
std::span<const Effect> effects_between(std::span<const Effect> effects, const Record* first,
                                        const Record* end) {
    const auto before = [](const Effect& effect, const Record* record) {
        return effect.record < record;
    };
    const auto from = std::lower_bound(effects.begin(), effects.end(), first, before);
    return {from, std::lower_bound(from, effects.end(), end, before)};
}

class Engine {
public:
    Engine(const Log& log, ScanRange range, WorkerPool& pool, PageStore& store,
           ClusterState& cluster, ReplayObserver& observer, const ReplayScope* scope)
        : log_(log),
          chain_(log, range),
          pool_(pool),
          store_(store),
          cluster_(cluster),
          observer_(observer),
          window_size_(batches_per_window(pool.size(), cluster.directory().fs().syncs())),
          queues_(first_reading_queue() + window_size_) {
        for (Window* window : {&current_, &next_}) {
            for (std::size_t index = 0; index < window_size_; ++index) {
                window->batches.emplace_back(store.lane_count(), scope);
                window->readers.push_back(index * pool.size() / window_size_);
            }
        }
        end_.log.last_end = range.start;
    }

    ReplayEnd run() {
        store_.set_hints_logged(cluster_.hints_logged());
        bool going_on = true;
        do {
            std::swap(current_, next_);
            const std::size_t record_count = admit_window();
            assign_next_window();
            if (record_count == 0) {
                read_next_window();
                continue;
            }
            observer_.before_window(*last_);
            apply_window();
            for (const PlannedBatch& batch : std::span(current_.batches).first(admitted_)) {
                observer_.after_records(batch.records());
            }
            end_.log.last_record = last_->lsn;
            end_.log.last_end = last_->end_lsn;
            going_on = observer_.after_window(*last_, record_count);
            if (going_on && !reads_ahead()) {
                current_.release();
                read_next_window();
            }
        } while (going_on && (!next_.stretches.empty() || !finish()));
        store_.catch_up();
        return end_;
    }

private:
    // Each lane has the queue of its number, and these follow.
    std::size_t cluster_queue() const { return store_.lane_count(); }
    std::size_t free_space_queue() const { return cluster_queue() + 1; }
    std::size_t first_reading_queue() const { return cluster_queue() + 2; }

    bool has_ended() const { return end_.refusal || end_.stopped_by_scope; }

    /// False if the log turns out to go on.
    bool finish() {
        if (has_ended()) {
            return true;
        }
        try {
            const std::optional<LogEnd> end = chain_.finish();
            end_.log = end.value_or(end_.log);
            return end.has_value();
        } catch (const Error&) {
            end_.refusal = std::current_exception();
            return true;
        }
    }

    /// Joins the window's batches to the chain, and cuts it short at a record that is refused.
    std::size_t admit_window() {
        std::size_t record_count = 0;
        for (admitted_ = 0; admitted_ < current_.stretches.size() && !has_ended(); ++admitted_) {
            PlannedBatch& batch = current_.batches[admitted_];
            try {
                if (chain_.join(batch.batch())) {
                    batch.make_plan();
                }
            } catch (const Error&) {
                end_.refusal = std::current_exception();
                break;
            }
            inspect_landmarks(batch);
            end_.refusal = batch.refusal();
            end_.stopped_by_scope = batch.is_last();
            if (!batch.records().empty()) {
                last_ = &batch.records().back();
                record_count += batch.records().size();
            }
        }
        return record_count;
    }

    void inspect_landmarks(PlannedBatch& batch) {
        for (const Record* record : batch.landmarks()) {
            try {
                observer_.inspect(*record);
            } catch (const Error&) {
                batch.refuse_from(*record, std::current_exception());
                return;
            }
        }
    }

    void assign_next_window() {
        next_.stretches.clear();
        next_.release();
        while (!has_ended() && next_.stretches.size() < next_.batches.size()) {
            const std::optional<LogStretch> stretch = chain_.next_stretch();
            if (!stretch) {
                break;
            }
            next_.stretches.push_back(*stretch);
        }
    }

    /// Whether the next window is read while this one is applied.
    bool reads_ahead() const { return last_->total_length <= longest_record_read_past; }

    void read_next_window() {
        pool_.run(next_.stretches.size(),
                  [&](std::size_t index, std::size_t worker) { read_batch(index, worker); });
    }

    void read_batch(std::size_t index, std::size_t worker) {
        next_.readers[index] = worker;
        next_.batches[index].batch().read(log_, next_.stretches[index]);
        next_.batches[index].make_plan();
    }

    void apply_window() {
        Cut from;
        std::size_t pending_records = 0;
        Xid newest_xid = Xid::invalid;  // Of the batches before this one.
        for (std::size_t index = 0; index < admitted_; ++index) {
            const PlannedBatch& batch = current_.batches[index];
            std::size_t counted = 0;
            for (const PlannedBatch::Barrier& barrier : batch.barriers()) {
                const ClusterEffect& effect = batch.cluster_effects()[barrier.effect];
                const Cut to{index,
                             static_cast<std::size_t>(effect.record - batch.records().data()),
                             barrier.effect};
                apply_span(from, to,
                           pending_records + (to.record - counted) >= least_parallel_records,
                           false);
                note_xid(newest_xid);
                note_xid(barrier.newest_xid);
                change_cluster(effect);
                store_.set_hints_logged(cluster_.hints_logged());
                observer_.after_barrier(*effect.record);
                from = {index, to.record, barrier.effect + 1};
                pending_records = 0;
                counted = to.record;
            }
            pending_records += batch.records().size() - counted;
            if (precedes(newest_xid, batch.newest_xid())) {
                newest_xid = batch.newest_xid();
            }
        }
        apply_span(from, {admitted_, 0, 0}, true, true);
        note_xid(newest_xid);
        store_.catch_up_if_due();
        store_.remove_dropped_files();
    }

    void note_xid(Xid xid) {
        if (is_normal(xid)) {
            cluster_.note_xid(xid);
        }
    }

    void apply_span(Cut from, Cut to, bool in_parallel, bool ends_window) {
        const auto work = [&](std::size_t queue, std::size_t batch, std::size_t worker) {
            if (queue < cluster_queue()) {
                apply_lane(queue, batch, from, to);
            } else if (queue == cluster_queue()) {
                apply_cluster_effects(batch, from, to);
            } else if (queue == free_space_queue()) {
                store_.apply_free_space_changes();
            } else {
                read_batch(batch, worker);
            }
        };
        for (std::size_t index = from.batch; index <= to.batch && index < admitted_; ++index) {
            const PlannedBatch& batch = current_.batches[index];
            for (std::size_t queue = 0; queue <= cluster_queue(); ++queue) {
                if (queue == cluster_queue() ? batch.cluster_effects().empty()
                                             : batch.page_effects(queue).empty()) {
                    continue;
                }
                if (in_parallel) {
                    queues_.add(queue, index, current_.readers[index]);
                } else {
                    work(queue, index, 0);
                }
            }
        }
        if (in_parallel) {
            queues_.add(free_space_queue(), 0, pool_.size() - 1);
            for (std::size_t index = 0;
                 ends_window && reads_ahead() && index < next_.stretches.size(); ++index) {
                queues_.add(first_reading_queue() + index, index, next_.readers[index]);
            }
            queues_.run(pool_, work);
        }
        store_.collect_free_space_changes();
    }

    void apply_lane(std::size_t number, std::size_t index, Cut from, Cut to) {
        Lane& lane = store_.lane(number);
        const PlannedBatch& batch = current_.batches[index];
        const Record* const records = batch.records().data();
        const std::span<const PageEffect> effects = effects_between(
            batch.page_effects(number), records + (index == from.batch ? from.record : 0),
            records + (index == to.batch ? to.record : batch.records().size()));
        if (effects.empty()) {
            return;
        }
        lane.apply(effects);
        if (index != to.batch) {
            const Lsn reached = batch.records().back().lsn;
            lane.cache().evict_filled(reached - std::min(filling_distance, raw(reached)));
        }
    }

    void apply_cluster_effects(std::size_t index, Cut from, Cut to) {
        const PlannedBatch& batch = current_.batches[index];
        const std::span<const Record> records = batch.records();
        std::span<const ClusterEffect> effects = batch.cluster_effects();
        effects = index == to.batch
                      ? effects.first(to.cluster_effect)
                      : effects_between(effects, records.data(), records.data() + records.size());
        effects = effects.subspan(index == from.batch ? from.cluster_effect : 0);
        for (std::size_t at = 0; at < effects.size(); ++at) {
            constexpr std::size_t lead = 8;
            prefetch(*effects[std::min(at + 2 * lead, effects.size() - 1)].record);
            __builtin_prefetch(
                effects[std::min(at + lead, effects.size() - 1)].record->main_data.data());
            change_cluster(effects[at]);
        }
    }

    void change_cluster(const ClusterEffect& effect) {
        try {
            effect.redo(*effect.record, cluster_);
        } catch (Error& error) {
            error.add_context(record_label(*effect.record));
            throw;
        }
    }

    const Log& log_;
    BatchChain chain_;
    WorkerPool& pool_;
    PageStore& store_;
    ClusterState& cluster_;
    ReplayObserver& observer_;
    std::size_t window_size_;
    WorkQueues queues_;
    Window current_;
    Window next_;
    std::size_t admitted_ = 0;  ///< How many of the current window's batches are to be applied.
    const Record* last_ = nullptr;
    ReplayEnd end_;
};

}  // namespace

ReplayEnd replay_log(const Log& log, ScanRange range, WorkerPool& pool, PageStore& store,
                     ClusterState& cluster, ReplayObserver& observer, const ReplayScope* scope) {
    return Engine(log, range, pool, store, cluster, observer, scope).run();
}

}  // namespace walkit
