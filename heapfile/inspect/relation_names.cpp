#include "heapfile/inspect/relation_names.h"

#include <algorithm>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

bool is_unfinished_index(const Catalog& catalog, const Relation& relation) {
    bool is_unfinished = false;
    catalog.scan(relation.database, "pg_index", [&](const RowValues& row) {
        if (row.get<Oid>("indexrelid") == relation.row.oid) {
            is_unfinished = !row.get_bool("indisready");
        }
    });
    return is_unfinished;
}

}  // namespace

RelationNames::RelationNames(std::initializer_list<const DataDirectory*> clusters)
    : clusters_(clusters) {}

std::span<const std::unique_ptr<Catalog>> RelationNames::catalogs() {
    std::call_once(opened_, [this] {
        for (const DataDirectory* cluster : clusters_) {
            if (cluster != nullptr && has_catalogs(*cluster)) {
                catalogs_.push_back(std::make_unique<Catalog>(*cluster, OnDamage::skip));
            }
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

std::set<Locator> RelationNames::find_all(const NamePattern& pattern) {
    std::set<Locator> found;
    for (const auto& catalog : catalogs()) {
        for (const Relation* relation : catalog->find_all(pattern)) {
            if (relation->locator) {
                found.insert(*relation->locator);
            }
        }
    }
    return found;
}

bool RelationNames::complete(const Locator& locator, PageContext& context) {
    for (const auto& catalog : catalogs()) {
        if (const Relation* relation = catalog->find(locator)) {
            context.columns = catalog->columns(*relation);
            if (relation->row.kind == RelationKind::sequence) {
                context.sequence_step = sequence_step(*catalog, *relation);
            }
            return true;
        }
    }
    return false;
}

bool RelationNames::is_abandoned(const Locator& locator) {
    const std::lock_guard lock(abandoned_mutex_);
    const auto [entry, is_new] = abandoned_.try_emplace(locator, false);
    if (is_new && !catalogs().empty()) {
        entry->second = std::ranges::all_of(catalogs(), [&](const auto& catalog) {
            const Relation* relation = catalog->find(locator);
            return (relation == nullptr || is_unfinished_index(*catalog, *relation)) &&
                   catalog->problems().empty();
        });
    }
    return entry->second;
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

RelationChoice::RelationChoice(std::span<const std::string> wanted, RelationNames& names) {
    for (const std::string& text : wanted) {
        const bool is_file = parse_oid_name(text.substr(text.rfind('/') + 1)).has_value();
        wishes_.push_back(
            {text, is_file ? std::set<Locator>{} : names.find_all(NamePattern(text))});
    }
}

bool RelationChoice::includes(const Locator& locator, std::string_view path) {
    bool is_wanted = wishes_.empty();
    for (Wish& wish : wishes_) {
        if (wish.named.contains(locator) || wish.text == path || wish.text == to_string(locator) ||
            parse_oid_name(wish.text) == locator.relation) {
            wish.is_met = is_wanted = true;
        }
    }
    return is_wanted;
}

void RelationChoice::require_all_found() const {
    for (const Wish& wish : wishes_) {
        if (!wish.is_met) {
            throw Error(R"(there is no relation "{}" with files here)", wish.text);
        }
    }
}

}  // namespace walkit
