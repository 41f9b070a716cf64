// Relations by name, in filters and in output.
#pragma once

#include <set>

#include "libwal/dump/record_filter.h"
#include "libwal/dump/record_text.h"
#include "libwal/history/name_search.h"

namespace walkit {

// What these return refers to `names`.

RelationNamer namer_of(const NameHistory& names);

struct NamedRelation {
    /// Selects every file that it or its partitions have had.
    decltype(RecordFilter::relation) owns_file;
    /// The commits that made, renamed or dropped it, or its schema or database, or gave it files.
    std::set<Lsn> commits;
    /// Set if the name has meant a relation that has neither files nor partitions, such as a view.
    const NamedFile* fileless = nullptr;
};

/// Relations that held the same name one after another all count. Throws Error if no relation
/// ever had such a name, or if it is not qualified enough.
NamedRelation find_named_relation(const NameHistory& names, const RelationSearch& search);

/// The fields "relation", "name", "kind" and "catalog"; the last three are null without `file`.
void write_relation(const Locator& locator, const NamedFile* file, JsonWriter& json);

}  // namespace walkit
