// From a B-tree's definition to the layout and the order of its tuples.
#pragma once

#include "heapfile/catalog/collation_catalog.h"
#include "heapfile/catalog/index_definition.h"
#include "heapfile/catalog/type_catalog.h"
#include "heapfile/index/btree_key.h"

namespace walkit {

/// The message is a clause that says why walkit cannot order an index's keys as the server does.
class UnknownOrder : public Error {
public:
    using Error::Error;
};

/// It and its keys borrow the three catalogs. `default_compression` is the server's setting.
class IndexKeys {
public:
    IndexKeys(const Catalog& catalog, const TypeCatalog& types, const CollationCatalog& collations,
              ToastCompression default_compression)
        : catalog_(catalog),
          types_(types),
          collations_(collations),
          default_compression_(default_compression) {}

    /// Throws UnknownOrder.
    BtreeKey of(const IndexDefinition& index) const;
    /// A key whose tuples can be read and formed, but not compared.
    BtreeKey layout_of(const IndexDefinition& index) const;

private:
    void find_order(const IndexedColumn& definition, KeyColumn& column) const;

    const Catalog& catalog_;
    const TypeCatalog& types_;
    const CollationCatalog& collations_;
    ToastCompression default_compression_;
};

}  // namespace walkit
