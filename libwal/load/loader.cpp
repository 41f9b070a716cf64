#include "libwal/load/loader.h"

#include <algorithm>
#include <deque>

#include "heapfile/base/resource_limits.h"
#include "heapfile/catalog/relation_search.h"
#include "heapfile/cluster/directory_lock.h"
#include "libwal/load/copy_command.h"
#include "libwal/load/target/cluster_checks.h"
#include "libwal/load/target/scratch_cluster.h"
#include "libwal/load/target/target_database.h"

namespace walkit {

struct LoadTarget {
    Destination destination;
    std::vector<TableLoad*> leaves;
    Freezing freezing;
};

namespace {

InputRules requested_rules(const LoadOptions& options) {
    InputRules rules{.date_order = options.date_order};
    if (!options.time_zone.empty()) {
        rules.zone = TimeZone::find(options.time_zone);
        if (!rules.zone) {
            throw UsageError(
                "--timezone: \"{}\" is not in this system's zone data; give a name such as UTC or "
                "Europe/Berlin",
                options.time_zone);
        }
    }
    return rules;
}

void add_once(std::vector<std::string>& list, const std::string& item) {
    if (std::ranges::find(list, item) == list.end()) {
        list.push_back(item);
    }
}

}  // namespace

class Loader::State {
public:
    State(FileSystem& fs, const LoadOptions& options)
        : options_(options),
          rules_(requested_rules(options)),
          directory_(fs, options.data_directory),
          lock_(fs, directory_.root()),
          pool_(std::clamp<std::size_t>(options.jobs, 1, max_load_jobs)) {
        directory_.reread_control();
        require_loadable_cluster(directory_);
        require_rejects_outside(fs, options.rejects, directory_.root(), "the data directory");
        if (const WalLevel level = directory_.control().settings.wal_level;
            options.logging == RowLogging::none && level != WalLevel::minimal) {
            throw Error(
                "--no-wal needs wal_level=minimal, and the server last ran with {}: backups and "
                "standbys would miss the rows; load without --no-wal",
                wal_level_name(level));
        }
        rules_.version = directory_.version();
        settings_ = read_configured_settings(directory_);
        if (walkit::has_catalogs(directory_)) {
            catalog_.emplace(directory_, OnDamage::fail);
            if (!options.database.empty()) {
                database_row_ = &choose_database(options.database, *catalog_);
            }
        }
    }

private:
    friend class Loader;

    const DatabaseRow& database_row() const {
        if (database_row_ == nullptr) {
            throw UsageError("--dbname is required");
        }
        return *database_row_;
    }

    TargetDatabase& database() {
        if (!database_) {
            database_.emplace(
                directory_, *catalog_, database_row().oid, settings_, rules_,
                TargetDatabase::Exemptions{options_.skip_foreign_keys || options_.from_dump,
                                           options_.from_dump});
            rules_ = database_->rules();
        }
        return *database_;
    }

    /// From here on there are temporary files.
    LoadTransaction& transaction() {
        if (transaction_) {
            return *transaction_;
        }
        if (!options_.rejects.empty()) {
            rejects_.emplace(directory_.fs(), options_.rejects);
        }
        transaction_.emplace(directory_, catalog_ ? &*catalog_ : nullptr, settings_.archiving,
                             options_.logging);
        if (catalog_) {
            const DatabaseRow& row = database_row();
            sequences_.emplace(*transaction_, *catalog_, row.oid);
            stores_.emplace(directory_.fs(),
                            transaction_->staging().temporary_path(row.tablespace, row.oid),
                            memory_, pool_.size());
        }
        return *transaction_;
    }

    void refuse_or_skip_rules(const Destination& destination) {
        for (const UnevaluatedRule& rule : destination.unevaluated) {
            if (!rule.reason.empty() && !options_.trust && !options_.from_dump) {
                throw Error(
                    "cannot load {}: walload cannot apply {}, because {}; load with --trust to "
                    "skip it",
                    destination.table.name, rule.name, rule.reason);
            }
            add_once(summary_.skipped, fmt::format("{} of {}", rule.name, destination.table.name));
        }
    }

    void refuse_or_defer_indexes(const TargetTable& table) const {
        for (const auto& [definition, reason] : table.foreign_indexes) {
            if (definition->enforces_constraint()) {
                throw Error(
                    "cannot load {}: only the server can build the index \"{}\", because {}, and "
                    "it enforces a constraint; drop it, and create it again after the load",
                    table.name, definition->relation->row.name, reason);
            }
            if (!options_.defer_indexes) {
                throw Error(
                    "cannot load {}: only the server can build the index \"{}\", because {}; load "
                    "with --defer-indexes, and rebuild it afterwards",
                    table.name, definition->relation->row.name, reason);
            }
        }
    }

    std::uint32_t page_count(const TargetTable& table) {
        ForkFile file(directory_, table.locator, Fork::main, Access::read_only);
        if (!file.exists()) {
            throw DataError(R"(the file "{}" is missing)", file.path());
        }
        return file.block_count();
    }

    LoadTarget& add_target(Destination destination, Freezing freezing) {
        refuse_or_skip_rules(destination);
        std::vector<TableLoad*> leaves;
        for (Destination::Leaf& leaf : destination.leaves) {
            const TargetTable& table = *leaf.table;
            refuse_or_defer_indexes(table);
            const std::uint32_t pages = page_count(table);
            if (freezing == Freezing::required && pages != 0 &&
                table.relation == destination.table.relation) {
                throw Error(
                    "cannot load {}: freezing needs an empty table, and it has {}; TRUNCATE it, or "
                    "load without --freeze",
                    table.name, counted(pages, "page"));
            }
            TableLoad& load =
                loads_.try_emplace(table.locator, table, freezing != Freezing::never && pages == 0)
                    .first->second;
            leaf.may_freeze = load.freezes();
            leaves.push_back(&load);
        }
        add_once(summary_.tables, destination.table.name);
        return targets_.emplace_back(
            LoadTarget{std::move(destination), std::move(leaves), freezing});
    }

    void start_foreign_key_checks() {
        for (; targets_with_checks_ < targets_.size(); ++targets_with_checks_) {
            for (const Destination::Leaf& leaf :
                 targets_[targets_with_checks_].destination.leaves) {
                for (const TargetForeignKey& key : leaf.table->foreign_keys) {
                    stores_->foreign_keys.try_emplace(key.origin, key, stores_->spill);
                }
            }
        }
    }

    void warn_of_unfrozen_leaves(const LoadTarget& target) {
        const auto count = std::ranges::count_if(target.leaves, [](const TableLoad* leaf) {
            return leaf->has_got_rows() && !leaf->freezes();
        });
        const TargetTable& table = target.destination.table;
        if (target.freezing == Freezing::required && count > 0) {
            summary_.warnings.push_back(
                fmt::format("{}: rows were not frozen in {} that had pages already", table.name,
                            counted(count, "partition")));
        }
        // This is also how a dump that is loaded twice shows, if the table has no unique key.
        if (target.freezing == Freezing::if_empty && count > 0) {
            summary_.warnings.push_back(fmt::format(
                "{} was not empty: its rows were kept, and the new ones were not frozen",
                table.name));
        }
    }

    const LoadOptions& options_;
    InputRules rules_;
    DataDirectory directory_;
    DirectoryLock lock_;
    WorkerPool pool_;
    std::uint64_t memory_ = affordable_memory(options_.memory);
    ConfiguredSettings settings_;
    std::optional<Catalog> catalog_;
    const DatabaseRow* database_row_ = nullptr;
    std::optional<TargetDatabase> database_;
    TargetTable scratch_table_;
    std::optional<RejectFile> rejects_;
    std::optional<LoadTransaction> transaction_;
    std::optional<SequenceCounters> sequences_;
    std::optional<KeyStores> stores_;
    std::map<Locator, TableLoad> loads_;
    std::deque<LoadTarget> targets_;
    std::size_t targets_with_checks_ = 0;
    LoadSummary summary_;
};

Loader::Loader(FileSystem& fs, const LoadOptions& options)
    : state_(std::make_unique<State>(fs, options)) {}

Loader::~Loader() = default;

bool Loader::has_catalogs() const {
    return state_->catalog_.has_value();
}

const Catalog& Loader::catalog() const {
    return *state_->catalog_;
}

const DatabaseRow& Loader::database() const {
    return state_->database_row();
}

const TextEncoding& Loader::encoding() {
    return has_catalogs() ? state_->database().rules().encoding : state_->rules_.encoding;
}

const Relation& Loader::find_relation(std::string_view typed_name) {
    const DatabaseRow*& chosen = state_->database_row_;
    const Relation& found =
        RelationSearch(typed_name, Sought::any,
                       chosen != nullptr ? std::set{chosen->oid} : std::set<Oid>())
            .find_one(catalog());
    chosen = catalog().find_database(found.database);
    return found;
}

LoadTarget& Loader::prepare(const Relation& table, std::span<const std::string> columns,
                            Freezing freezing) {
    Destination destination = Destination::of(state_->database(), table, columns);
    if (destination.table.input_columns.empty() && !state_->options_.from_dump) {
        throw Error("cannot load {}: it has no columns", destination.table.name);
    }
    return state_->add_target(std::move(destination), freezing);
}

LoadTarget& Loader::prepare_scratch(std::string_view definitions, Freezing freezing) {
    state_->scratch_table_ = define_scratch_table(definitions, state_->rules_.version);
    return state_->add_target(Destination::of_plain(state_->scratch_table_), freezing);
}

void Loader::copy(LoadTarget& target, InputSource source, const CopyFormat& format, bool freeze) {
    State& state = *state_;
    LoadTransaction& transaction = state.transaction();
    state.start_foreign_key_checks();
    const auto pointer_to = [](auto& optional) { return optional ? &*optional : nullptr; };
    run_copy_command({std::move(source), format, freeze, pointer_to(state.rejects_)},
                     {target.destination, target.leaves, state.rules_, transaction,
                      pointer_to(state.stores_), pointer_to(state.sequences_)},
                     state.pool_, state.options_.progress, state.summary_);
}

void Loader::close(LoadTarget& target) {
    if (target.leaves.size() == 1 &&
        target.destination.leaves[0].table->relation == target.destination.table.relation) {
        target.leaves[0]->finish(state_->transaction(), state_->pool_, state_->summary_);
    }
}

void Loader::set_sequence(const Relation& sequence, std::int64_t value, bool is_called) {
    state_->transaction();
    state_->sequences_->of(sequence.row.oid).set(value, is_called);
}

LoadSummary Loader::commit() {
    State& state = *state_;
    LoadTransaction& transaction = state.transaction();
    for (const LoadTarget& target : state.targets_) {
        state.warn_of_unfrozen_leaves(target);
    }
    for (auto& [locator, load] : state.loads_) {
        load.finish(transaction, state.pool_, state.summary_);
    }
    if (state.stores_) {
        for (const auto& [origin, check] : state.stores_->foreign_keys) {
            check.verify(state.directory_, state.stores_->origins, state.memory_, state.pool_);
        }
        state.stores_.reset();
        state.sequences_->save();
    }
    if (state.rejects_) {
        state.rejects_->finish();
        state.summary_.rejected_rows = state.rejects_->rows();
    }
    transaction.commit(state.pool_, state.summary_);
    return state.summary_;
}

}  // namespace walkit
