#include "heapfile/inspect/relation_names.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/catalog/partition_tree.h"
#include "heapfile/catalog/relation_search.h"
#include "heapfile/cluster/status/two_phase.h"

namespace walkit {
namespace {

std::set<Locator> files_that_fit(const RelationSearch& search, RelationNames& names) {
    std::set<Locator> files;
    for (const auto& catalog : names.catalogs()) {
        for (const Relation* relation : search.find_all(*catalog)) {
            for (const Relation* leaf :
                 PartitionTree(*catalog, relation->database).leaves_of(*relation)) {
                if (leaf->locator) {
                    files.insert(*leaf->locator);
                }
            }
        }
    }
    return files;
}

}  // namespace

RelationNames::RelationNames(std::initializer_list<const DataDirectory*> clusters)
    : clusters_(clusters) {}

std::span<const std::unique_ptr<Catalog>> RelationNames::catalogs() {
    std::call_once(opened_, [this] {
        std::erase_if(clusters_, [](const DataDirectory* cluster) {
            return cluster == nullptr || !has_catalogs(*cluster);
        });
        for (const DataDirectory* cluster : clusters_) {
            catalogs_.push_back(std::make_unique<Catalog>(*cluster, OnDamage::skip));
            for_each_prepared_state(*cluster, [this](const PreparedState& state) {
                for (const Locator& locator : state.dropped_on_abort) {
                    prepared_.insert(locator);
                }
            });
        }
    });
    return catalogs_;
}

std::optional<std::string> RelationNames::name_of(const Locator& locator) {
    for (const auto& catalog : catalogs()) {
        if (const Relation* relation = catalog->find(locator)) {
            return to_string(relation->name);
        }
    }
    return std::nullopt;
}

bool RelationNames::complete(const Locator& locator, PageContext& context) {
    for (std::size_t side = 0; side < catalogs().size(); ++side) {
        const Catalog* catalog = catalogs_[side].get();
        if (const Relation* relation = catalog->find(locator)) {
            context.columns = catalog->columns(*relation);
            {
                const std::scoped_lock lock(types_mutex_);
                context.types = &types_
                                     .try_emplace({side, relation->database}, *clusters_[side],
                                                  *catalog, relation->database)
                                     .first->second;
            }
            if (relation->row.kind == RelationKind::sequence) {
                context.sequence_step = sequence_step(*catalog, *relation);
            }
            return true;
        }
    }
    return false;
}

bool RelationNames::is_unfinished_index(const Catalog& catalog, const Relation& relation) {
    if (relation.row.kind != RelationKind::index) {
        return false;
    }
    const auto [entry, is_new] = unfinished_indexes_.try_emplace({&catalog, relation.database});
    std::set<Oid>& unfinished = entry->second;
    if (is_new) {
        catalog.scan(relation.database, "pg_index", [&unfinished](const RowValues& row) {
            if (!row.get_bool("indisready")) {
                unfinished.insert(row.get<Oid>("indexrelid"));
            }
        });
    }
    return unfinished.contains(relation.row.oid);
}

bool RelationNames::is_abandoned(const Locator& locator) {
    const std::lock_guard lock(abandoned_mutex_);
    const auto [entry, is_new] = abandoned_.try_emplace(locator, false);
    if (is_new && !catalogs().empty() && !prepared_.contains(locator)) {
        entry->second = std::ranges::all_of(catalogs(), [&](const auto& catalog) {
            const Relation* relation = catalog->find(locator);
            return (relation == nullptr || is_unfinished_index(*catalog, *relation)) &&
                   catalog->problems().empty();
        });
    }
    return entry->second;
}

bool RelationNames::is_no_database_home(Oid tablespace, Oid database) {
    return tablespace != global_tablespace && !catalogs().empty() &&
           std::ranges::all_of(catalogs(), [&](const auto& catalog) {
               const DatabaseRow* row = catalog->find_database(database);
               return (row == nullptr || row->tablespace != tablespace) &&
                      catalog->problems().empty();
           });
}

std::optional<std::int64_t> RelationNames::sequence_step(const Catalog& catalog,
                                                         const Relation& sequence) {
    const std::lock_guard lock(steps_mutex_);
    const bool is_new = !steps_.contains(sequence.database);
    std::map<Oid, std::int64_t>& steps = steps_[sequence.database];
    if (is_new) {
        catalog.scan(sequence.database, "pg_sequence", [&steps](const RowValues& row) {
            steps[row.get<Oid>("seqrelid")] = row.get<std::int64_t>("seqincrement");
        });
    }
    const auto found = steps.find(sequence.row.oid);
    return found != steps.end() ? std::optional(found->second) : std::nullopt;
}

void RelationNames::name_subjects(FindingReport& report) {
    for (Subject& subject : report.subjects) {
        if (subject.locator && (subject.findings.count != 0 || !subject.states.empty())) {
            subject.name = name_of(*subject.locator).value_or(subject.name);
        }
    }
    for (const auto& catalog : catalogs_) {
        if (const std::vector<std::string> problems = catalog->problems(); !problems.empty()) {
            report.notes.push_back("some relations may go unnamed: " +
                                   *std::min_element(problems.begin(), problems.end()));
        }
    }
}

RelationWishes::RelationWishes(std::span<const std::string> wanted, RelationNames& names) {
    for (const std::string& text : wanted) {
        const bool is_file =
            parse_locator(text) || parse_oid_name(text.substr(text.rfind('/') + 1));
        wishes_.push_back(
            {text, is_file ? std::set<Locator>{} : files_that_fit(RelationSearch(text), names)});
    }
}

bool RelationWishes::includes(const Locator& locator, std::string_view path) {
    bool is_wanted = wishes_.empty();
    for (Wish& wish : wishes_) {
        if (wish.named.contains(locator) || wish.text == path ||
            parse_locator(wish.text) == locator || parse_oid_name(wish.text) == locator.relation) {
            wish.is_met = is_wanted = true;
        }
    }
    return is_wanted;
}

void RelationWishes::require_all_found() const {
    for (const Wish& wish : wishes_) {
        if (!wish.is_met) {
            throw NoSuchRelation(wish.text, "among those with files here");
        }
    }
}

}  // namespace walkit
