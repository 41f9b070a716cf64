// Relations by name, in filters and in output.
#pragma once

#include <set>

#include "libwal/dump/record_filter.h"
#include "libwal/dump/record_text.h"
#include "libwal/names/name_history.h"

namespace walkit {

// What these return refers to `names`.

RelationNamer namer_of(const NameHistory& names);

struct NamedRelation {
    /// Selects every file that it has had.
    decltype(RecordFilter::relation) owns_file;
    /// Every name that it has had.
    std::set<std::string, std::less<>> names;
};

/// Relations that held the same name one after another all count. Throws Error if no relation
/// ever had such a name, or if it is not qualified enough.
NamedRelation find_named_relation(const NameHistory& names, std::string_view typed);

/// The fields "relation", "name", "kind" and "catalog"; the last three are null without `file`.
void write_relation(const Locator& locator, const NamedFile* file, JsonWriter& json);

}  // namespace walkit
