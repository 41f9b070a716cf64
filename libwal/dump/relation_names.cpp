#include "libwal/dump/relation_names.h"

namespace walkit {

RelationNamer namer_of(const NameHistory& names) {
    return [&names](const Locator& locator, Lsn lsn) {
        const NamedFile* file = names.find(locator, lsn);
        return file != nullptr ? std::string_view(file->text) : std::string_view();
    };
}

NamedRelation find_named_relation(const NameHistory& names, std::string_view typed) {
    const NamePattern pattern(typed);
    NamedRelation relation;
    std::set<QualifiedName> matches;
    std::set<std::pair<Oid, Oid>> identities;
    const auto take = [&](const NamedFile& file) {
        if (pattern.matches(file.name)) {
            matches.insert(file.name);
        }
        identities.emplace(file.database, file.relation);
        if (file.committed) {
            relation.commits.insert({file.from, file.until});
        }
    };
    for (const NamedFile* file : names.files_of(pattern)) {
        take(*file);
    }
    // A view of the same name in another schema does not make a table's name ambiguous.
    const bool has_files = !identities.empty();
    for (const NamedFile& file : names.fileless()) {
        if (has_files ? matches.contains(file.name) : pattern.matches(file.name)) {
            relation.fileless = &file;
            identities.emplace(file.database, file.relation);
        }
    }
    for (const NamedFile& file : names.fileless()) {
        if (identities.contains({file.database, file.relation})) {
            take(file);
        }
    }
    // A move to another schema gives one relation two matching names.
    if (identities.size() != 1) {
        pattern.require_one_match({matches.begin(), matches.end()},
                                  "in the data directory or the WAL");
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
