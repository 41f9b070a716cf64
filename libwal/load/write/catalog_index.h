// Inserts into the B-tree of a system catalog, whose keys are oids and names.
#pragma once

#include <variant>

#include "libwal/load/write/page_editor.h"

namespace walkit {

using CatalogKey = std::vector<std::variant<Oid, std::string>>;

/// The tree is whole after each record: all the pages of a split are images in one. Throws
/// DataError for a tree that is damaged, or in which a crash has left a split unfinished.
void insert_into_catalog_index(PageEditor& pages, const Locator& index, const CatalogKey& key,
                               ItemPointer row, Xid xid);

}  // namespace walkit
