#include "heapfile/catalog/relation_search.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/base/text_buffer.h"

namespace walkit {
namespace {

std::string describe_absence(std::string_view typed, std::string_view where) {
    if (typed.find('/') != std::string_view::npos && typed.find('"') == std::string_view::npos) {
        return fmt::format("no relation has the file {} {}", printable(typed), where);
    }
    const bool was_folded = typed.find('"') == std::string_view::npos && to_lower(typed) != typed;
    return fmt::format("no relation is named {} {}{}", printable(typed), where,
                       was_folded ? "; as in SQL, capitals count only inside double quotes" : "");
}

bool is_sought(RelationKind kind, Sought sought) {
    switch (sought) {
        case Sought::any:
            break;
        case Sought::with_files:
            return ClassRow{.kind = kind}.has_storage();
        case Sought::with_rows:
            return kind == RelationKind::table || kind == RelationKind::partitioned_table ||
                   kind == RelationKind::materialized_view || kind == RelationKind::toast_table;
    }
    return true;
}

}  // namespace

std::set<Oid> choose_databases(std::string_view typed, const DatabaseNames& known,
                               std::string_view where) {
    std::set<Oid> by_name;
    std::set<Oid> by_oid;
    std::string listed;
    for (const auto& [name, oid] : known) {
        if (name == typed) {
            by_name.insert(oid);
        } else if (parse_oid_name(typed) == oid) {
            by_oid.insert(oid);
        }
        listed += (listed.empty() ? "; the databases are " : ", ") + name;
    }
    if (by_name.empty() && by_oid.empty()) {
        throw Error(R"(there is no database "{}" {}{})", printable(typed), where,
                    printable(listed));
    }
    return by_name.empty() ? by_oid : by_name;
}

const DatabaseRow& choose_database(std::string_view typed, const Catalog& catalog) {
    DatabaseNames known;
    for (const DatabaseRow& database : catalog.databases()) {
        known.emplace(database.name, database.oid);
    }
    return *catalog.find_database(*choose_databases(typed, known, "in this cluster").begin());
}

NoSuchRelation::NoSuchRelation(std::string_view text, std::string_view where)
    : Error("{}", describe_absence(text, where)), typed(text) {}

RelationSearch::RelationSearch(std::string_view typed, Sought sought, std::set<Oid> databases)
    : typed_(typed),
      sought_(sought),
      databases_(std::move(databases)),
      file_(parse_locator(typed)) {
    if (!file_) {
        pattern_.emplace(typed);
    }
}

bool RelationSearch::fits(Oid database, const QualifiedName& name,
                          const std::optional<Locator>& locator) const {
    const bool is_shared = name.database.empty();
    return (is_shared || allows(database)) &&
           (pattern_ ? pattern_->matches(name) : locator == file_);
}

void RelationSearch::drop_outranked(std::vector<Match>& matches) const {
    const auto rank = [&](const Match& match) {
        return std::pair(is_sought(match.kind, sought_), match.id.second >= first_user_oid);
    };
    std::pair best(false, false);
    for (const Match& match : matches) {
        best = std::max(best, rank(match));
    }
    std::erase_if(matches, [&](const Match& match) { return rank(match) < best; });
}

std::set<RelationId> RelationSearch::choose(std::span<const Match> matches,
                                            std::string_view where) const {
    std::vector<Match> best(matches.begin(), matches.end());
    drop_outranked(best);
    if (best.empty()) {
        throw NoSuchRelation(typed_, where);
    }
    std::set<RelationId> chosen;
    std::set<QualifiedName> names;
    for (const Match& match : best) {
        chosen.insert(match.id);
        names.insert(match.name);
    }
    if (chosen.size() > 1 && names.size() > 1) {
        constexpr std::size_t most_listed = 5;
        std::string listed;
        std::size_t count = 0;
        for (auto name = names.begin(); name != names.end() && count <= most_listed; ++name) {
            listed.append(count == 0 ? "" : ", ");
            listed.append(count++ < most_listed ? to_string(*name) : "...");
        }
        throw Error("{} relations {} {} {}: {}; give the whole name of one", chosen.size(),
                    file_ ? "have had the file" : "are named", printable(typed_), where,
                    printable(listed));
    }
    for (const Match& match : matches) {
        if (names.contains(match.name)) {
            chosen.insert(match.id);
        }
    }
    return chosen;
}

std::vector<const Relation*> RelationSearch::find_all(const Catalog& catalog) const {
    std::vector<const Relation*> found;
    for (const DatabaseRow& database : catalog.databases()) {
        if (!allows(database.oid) || (pattern_ && !pattern_->allows_database(database.name)) ||
            (file_ && file_->database != Oid::invalid && file_->database != database.oid)) {
            continue;
        }
        for (const Relation& relation : catalog.relations(database.oid)) {
            if (relation.row.persistence != Persistence::temporary &&
                fits(database.oid, relation.name, relation.locator)) {
                found.push_back(&relation);
            }
        }
    }
    return found;
}

const Relation& RelationSearch::find_one(const Catalog& catalog) const {
    const std::vector<const Relation*> found = find_all(catalog);
    std::vector<Match> matches;
    matches.reserve(found.size());
    for (const Relation* relation : found) {
        matches.push_back(
            {{relation->database, relation->row.oid}, relation->row.kind, relation->name});
    }
    const DatabaseRow* only =
        databases_.size() == 1 ? catalog.find_database(*databases_.begin()) : nullptr;
    // Every database lists the shared catalogs, so there may be several ids, and any will do.
    const RelationId id =
        *choose(matches, only != nullptr ? fmt::format(R"(in database "{}")", printable(only->name))
                                         : "in this cluster")
             .begin();
    return *catalog.find(id.first, id.second);
}

}  // namespace walkit
