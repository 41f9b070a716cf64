// The text of the types that stand for objects of a database: reg* and aclitem.
#pragma once

#include "heapfile/catalog/types/type_entries.h"
#include "heapfile/types/type_lookups.h"

namespace walkit {

struct NamingScope {
    const Catalog& catalog;
    const TypeEntries& entries;
    Oid database;
    PgVersion version;
    /// How many of pg_catalog and public are on the search path.
    std::size_t searched_schemas;
};

/// For the type of that name. The way back takes names with their schema and, if they can be
/// found in pg_catalog or public, without. Throws DataError.
TypeLookups read_object_names(std::string_view type, const NamingScope& scope);

/// The server cannot read a regproc or regoper back from a name that several objects share. Without
/// a name, such a value is printed as its oid.
void forget_overloaded_names(TypeLookups& lookups);

}  // namespace walkit
