// Checks the references among a database's catalogs that connections and pg_dump rely on.
#pragma once

#include "heapfile/catalog/catalog.h"

namespace walkit {

/// A sentence for each kind of reference that leads nowhere, and for catalogs that are absent.
std::vector<std::string> find_broken_catalog_links(const Catalog& catalog, Oid database);

}  // namespace walkit
