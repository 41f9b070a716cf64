// What the server would do for each new row of a table, and walload cannot.
#pragma once

#include "heapfile/catalog/catalog.h"

namespace walkit {

/// Throws Error with the reason and the way round.
void require_no_obstacle(const DataDirectory& directory, const Catalog& catalog,
                         const Relation& table);

std::vector<const Relation*> indexes_of(const Catalog& catalog, Oid database, Oid table);

}  // namespace walkit
