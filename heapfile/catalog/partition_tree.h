// Which relations of a database are partitions of which.
#pragma once

#include <map>

#include "heapfile/catalog/catalog.h"

namespace walkit {

/// It reads pg_inherits at first need, so it is for one thread. It borrows the catalog.
class PartitionTree {
public:
    PartitionTree(const Catalog& catalog, Oid database) : catalog_(&catalog), database_(database) {}

    /// The relation and those that it is a partition of, with the topmost last.
    std::vector<Oid> lineage_of(Oid relation);
    /// The relation and its partitions at any depth, which follow it in order of oid.
    std::vector<const Relation*> members_of(const Relation& relation);
    /// Those of its members that are not partitioned, and so hold its rows or entries.
    std::vector<const Relation*> leaves_of(const Relation& relation);

private:
    const std::map<Oid, Oid>& parents();

    const Catalog* catalog_;
    Oid database_;
    std::optional<std::map<Oid, Oid>> parents_;
};

}  // namespace walkit
