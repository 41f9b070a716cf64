#include "libwal/prove/relation_families.h"

#include "heapfile/base/error.h"
#include "heapfile/catalog/catalog.h"

namespace walkit {
namespace {

constexpr Oid large_object_catalog{2613};

/// For each index and TOAST table, the table that it serves.
std::map<Oid, Oid> read_owners(const Catalog& catalog, Oid database) {
    std::map<Oid, Oid> owners;
    for (const Relation& relation : catalog.relations(database)) {
        if (relation.row.toast_table != Oid::invalid) {
            owners[relation.row.toast_table] = relation.row.oid;
        }
    }
    try {
        catalog.scan(database, "pg_index", [&](const RowValues& row) {
            owners[row.get<Oid>("indexrelid")] = row.get<Oid>("indrelid");
        });
    } catch (const DataError&) {
        return owners;  // The check reports it.
    }
    return owners;
}

}  // namespace

RelationFamilies::RelationFamilies(const DataDirectory& directory) {
    const Catalog catalog(directory, OnDamage::skip);
    for (const DatabaseRow& database : catalog.databases()) {
        const std::map<Oid, Oid> owners = read_owners(catalog, database.oid);
        const auto owner_of = [&](Oid relation) {
            const auto found = owners.find(relation);
            return found != owners.end() ? found->second : relation;
        };
        for (const Relation& relation : catalog.relations(database.oid)) {
            if (!relation.locator || relation.row.persistence == Persistence::temporary) {
                continue;
            }
            const Table table{relation.locator->database, owner_of(owner_of(relation.row.oid))};
            if (members_.emplace(*relation.locator, table).second) {
                families_[table].push_back(*relation.locator);
            }
        }
    }
}

bool RelationFamilies::is_catalog(const Locator& locator) const {
    const auto found = members_.find(locator);
    const Oid table = found != members_.end() ? found->second.oid : locator.relation;
    return table < first_user_oid && table != large_object_catalog;
}

std::uint64_t RelationFamilies::number_of(const Locator& locator) const {
    const auto found = members_.find(locator);
    // Mixed, because tables that are made alike get oids in even steps.
    return LocatorHash()(
        {{}, locator.database, found != members_.end() ? found->second.oid : locator.relation});
}

std::vector<Locator> RelationFamilies::family_of(const Locator& locator) const {
    const auto found = members_.find(locator);
    return found != members_.end() ? families_.at(found->second) : std::vector{locator};
}

std::vector<Locator> RelationFamilies::all() const {
    std::vector<Locator> locators;
    locators.reserve(members_.size());
    for (const auto& [locator, table] : members_) {
        locators.push_back(locator);
    }
    return locators;
}

std::vector<Locator> RelationFamilies::catalogs() const {
    std::vector<Locator> locators = all();
    std::erase_if(locators, [&](const Locator& locator) { return !is_catalog(locator); });
    return locators;
}

}  // namespace walkit
