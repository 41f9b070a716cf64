#include "libwal/dump/relation_names.h"

namespace walkit {

RelationNamer namer_of(const NameHistory& names) {
    return [&names](const Locator& locator, Lsn lsn) {
        const NamedFile* file = names.find(locator, lsn);
        return file != nullptr ? std::string_view(file->text) : std::string_view();
    };
}

NamedRelation find_named_relation(const NameHistory& names, const RelationSearch& search) {
    NamedRelation relation;
    std::set<RelationId> identities;
    std::vector<const NamedFile*> periods = find_periods(names, search);
    add_partitions(names, periods);
    for (const NamedFile* period : periods) {
        identities.emplace(period->database, period->relation);
        if (period->committed) {
            relation.commits.insert({period->from, period->until});
        }
        if (period->locator == Locator{} && period->kind != RelationKind::partitioned_table &&
            period->kind != RelationKind::partitioned_index &&
            search.fits(period->database, period->name, {})) {
            relation.fileless = period;
        }
    }
    relation.owns_file = [&names, identities](const Locator& locator, Lsn lsn) {
        const NamedFile* file = names.find(locator, lsn);
        return file != nullptr && identities.contains({file->database, file->relation});
    };
    return relation;
}

void write_relation(const Locator& locator, const NamedFile* file, JsonWriter& json) {
    json.field("relation", locator);
    if (file != nullptr) {
        json.field("name", std::string_view(file->text));
        json.field("kind", kind_name(file->kind));
        json.field("catalog", file->is_catalog);
    } else {
        for (const char* name : {"name", "kind", "catalog"}) {
            json.field(name, std::nullopt);
        }
    }
}

}  // namespace walkit
