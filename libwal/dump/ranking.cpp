#include "libwal/dump/ranking.h"

#include <utility>

#include "heapfile/base/timestamp.h"
#include "libwal/dump/ranking_table.h"
#include "libwal/dump/relation_names.h"
#include "libwal/dump/transaction_tracker.h"
#include "libwal/history/commit_times.h"

namespace walkit {
namespace {

class RelationRanking final : public DumpReport {
public:
    RelationRanking(RankingOptions options, Output output)
        : options_(options), output_(std::move(output)), drafts_(options.workers) {}

    void prepare(const RecordRun& run) override {
        Draft& draft = drafts_[run.worker];
        draft.files.clear();
        draft.unowned = {};
        for (const Record* record : run.selected) {
            if (record->blocks.empty()) {
                draft.unowned.add(*record);
                continue;
            }
            const auto charge = [&](const BlockRef& ref, Volume volume) {
                FileUse& use = draft.files[ref.locator];
                use.volume += volume;
                use.last_record = record->lsn;
            };
            charge(record->blocks.front(), {1, record->total_length - record->image_bytes(), 0});
            for (const BlockRef& ref : record->blocks) {
                if (ref.has_image()) {
                    charge(ref, {0, ref.image.size(), ref.image.size()});
                }
            }
        }
    }

    bool consume(const RecordRun& run) override {
        const Draft& draft = drafts_[run.worker];
        unowned_ += draft.unowned;
        for (const auto& [locator, use] : draft.files) {
            const NamedFile* file = options_.names != nullptr
                                        ? options_.names->find(locator, use.last_record)
                                        : nullptr;
            // A named relation is one row, whatever files it has had.
            Relation& relation =
                relations_[file != nullptr ? Locator{Oid::invalid, file->database, file->relation}
                                           : locator];
            relation.use.volume += use.volume;
            if (use.last_record > relation.use.last_record) {
                relation.use.last_record = use.last_record;
                relation.locator = locator;
                relation.file = file;
            }
        }
        return true;
    }

    void finish() override {
        RankingTable table("Relation", options_);
        for (const auto& entry : relations_) {
            const Relation& relation = entry.second;
            table.add(relation.use.volume, [&] {
                return RankingTable::Row{relation.use.volume, label(relation),
                                         [&relation](JsonWriter& json) {
                                             json.field("row", "relation");
                                             write_relation(relation.locator, relation.file, json);
                                         }};
            });
        }
        table.add_unowned("(no relation)", unowned_);
        table.write(output_);
    }

private:
    struct FileUse {
        Volume volume;
        Lsn last_record{};
    };
    struct Draft {
        std::unordered_map<Locator, FileUse, LocatorHash> files;
        Volume unowned;
    };
    struct Relation {
        FileUse use;
        Locator locator;
        const NamedFile* file = nullptr;
    };

    std::string label(const Relation& relation) const {
        if (relation.file == nullptr) {
            return to_string(relation.locator);
        }
        const NamedFile* owner = options_.names->find(
            relation.file->database, relation.file->toast_owner, relation.use.last_record);
        return printable(owner != nullptr ? owner->text + " (TOAST)" : relation.file->text);
    }

    RankingOptions options_;
    Output output_;
    PerWorker<Draft> drafts_;
    std::map<Locator, Relation> relations_;
    Volume unowned_;
};

class TransactionRanking final : public DumpReport {
public:
    TransactionRanking(RankingOptions options, Output output)
        : output_(std::move(output)),
          table_("Transaction", options),
          tracker_([this](const TrackedTransaction& transaction) { add(transaction); }) {}

    bool consume(const RecordRun& run) override {
        tracker_.add(run);
        return true;
    }

    void finish() override {
        tracker_.finish();
        table_.add_unowned("(no transaction)", tracker_.unowned());
        table_.write(output_);
    }

private:
    void add(const TrackedTransaction& transaction) {
        table_.add(transaction.selected, [&] {
            return RankingTable::Row{transaction.selected, std::to_string(raw(transaction.xid)),
                                     [xid = transaction.xid](JsonWriter& json) {
                                         json.field("row", "xid");
                                         json.field("xid", xid);
                                     }};
        });
    }

    Output output_;
    RankingTable table_;
    TransactionTracker tracker_;
};

class TimeRanking final : public DumpReport {
public:
    TimeRanking(RankingOptions options, Output output)
        : options_(options), output_(std::move(output)) {}

    bool consume(const RecordRun& run) override {
        auto selected = run.selected.begin();
        for (const Record& record : run.all) {
            if (selected != run.selected.end() && *selected == &record) {
                undated_.add(record);
                ++selected;
            }
            if (const std::optional<Timestamp> time = completion_time(record)) {
                date(to_unix_seconds(*time));
            }
        }
        return true;
    }

    void finish() override {
        const std::int64_t seconds = period_lengths[length_index_];
        const std::string title = fmt::format("Period of {} s from", seconds);
        RankingTable table(title, options_);
        for (const auto& period : periods_) {
            const Timestamp start = from_unix_seconds(period.first);
            table.add(period.second, [&] {
                std::string label = to_string(start);
                if (const std::size_t fraction = label.find(".000000");
                    fraction != std::string::npos) {
                    label.erase(fraction, 7);
                }
                return RankingTable::Row{period.second, label, [start, seconds](JsonWriter& json) {
                                             json.field("row", "time");
                                             json.field("time", start);
                                             json.field("seconds", seconds);
                                         }};
            });
        }
        table.add_unowned("(after the last commit)", undated_);
        table.write(output_);
    }

private:
    /// Each divides the next, so that periods can be joined.
    static constexpr auto period_lengths =
        std::to_array<std::int64_t>({1, 10, 60, 600, 3600, 6 * 3600, 86400, 10 * 86400});
    static constexpr std::size_t max_periods = 60;

    std::int64_t period_of(std::int64_t second) const {
        const std::int64_t length = period_lengths[length_index_];
        return second - (second % length + length) % length;
    }

    void date(std::int64_t second) {
        if (undated_.records == 0) {
            return;
        }
        periods_[period_of(second)] += std::exchange(undated_, {});
        while (periods_.size() > max_periods && length_index_ + 1 < period_lengths.size()) {
            ++length_index_;
            for (const auto& [start, volume] : std::exchange(periods_, {})) {
                periods_[period_of(start)] += volume;
            }
        }
    }

    RankingOptions options_;
    Output output_;
    std::size_t length_index_ = 0;
    std::map<std::int64_t, Volume> periods_;
    Volume undated_;
};

}  // namespace

std::unique_ptr<DumpReport> make_relation_ranking(RankingOptions options, Output output) {
    return std::make_unique<RelationRanking>(options, std::move(output));
}

std::unique_ptr<DumpReport> make_transaction_ranking(RankingOptions options, Output output) {
    return std::make_unique<TransactionRanking>(options, std::move(output));
}

std::unique_ptr<DumpReport> make_time_ranking(RankingOptions options, Output output) {
    return std::make_unique<TimeRanking>(options, std::move(output));
}

}  // namespace walkit
