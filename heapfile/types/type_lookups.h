// What a type needs from the catalogs or the settings, beyond its own definition.
#pragma once

#include <map>
#include <unordered_map>

#include "heapfile/types/routines/money_format.h"
#include "heapfile/types/type.h"

namespace walkit {

struct TypeLookups {
    /// For reg*, the text of each object; for aclitem, the roles.
    std::unordered_map<Oid, std::string> names;
    /// The way back, for those and for an enum. A text that two objects share has an invalid oid.
    std::map<std::string, Oid, std::less<>> oids;
    /// For an enum, each label's place in Type::labels.
    std::unordered_map<Oid, std::size_t> places;
    MoneyFormat money;
    /// For a composite, the newest of its fields' versions, if its server keeps such.
    std::optional<std::uint64_t> row_version;
};

}  // namespace walkit
