// The types that need no catalog: a release's own, with their arrays. They live for ever.
// Those whose text depends on a catalog or a setting (reg*, aclitem, money) lack output here.
#pragma once

#include "heapfile/types/type.h"

namespace walkit {

/// Null if the release has no such built-in type.
const Type* find_builtin_type(Oid oid, PgVersion version);

/// Reads an SQL type name such as "int", "character varying (20)" or "text[]". It also knows the
/// extensions' types, such as hstore, which then have no oid. Throws UsageError.
DeclaredType parse_type_name(std::string_view text, PgVersion version);

/// The same for "int, numeric(10,2), text[]".
std::vector<DeclaredType> parse_type_names(std::string_view text, PgVersion version);

}  // namespace walkit
