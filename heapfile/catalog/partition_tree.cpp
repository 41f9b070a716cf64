#include "heapfile/catalog/partition_tree.h"

#include <algorithm>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

bool is_partitioned(const Relation* relation) {
    return relation != nullptr && (relation->row.kind == RelationKind::partitioned_table ||
                                   relation->row.kind == RelationKind::partitioned_index);
}

}  // namespace

const std::map<Oid, Oid>& PartitionTree::parents() {
    if (parents_) {
        return *parents_;
    }
    std::map<Oid, Oid> found;
    catalog_->scan(database_, "pg_inherits", [&](const RowValues& row) {
        const auto parent = row.get<Oid>("inhparent");
        const bool is_leaving =
            row.has_column("inhdetachpending") && row.get_bool("inhdetachpending");
        if (is_partitioned(catalog_->find(database_, parent)) && !is_leaving) {
            found[row.get<Oid>("inhrelid")] = parent;
        }
    });
    return parents_.emplace(std::move(found));
}

std::vector<Oid> PartitionTree::lineage_of(Oid relation) {
    const std::map<Oid, Oid>& all = parents();
    std::vector<Oid> lineage{relation};
    for (auto above = all.find(relation); above != all.end(); above = all.find(above->second)) {
        if (lineage.size() > all.size()) {
            throw DataError("pg_inherits makes relation {} a partition of itself", above->second);
        }
        lineage.push_back(above->second);
    }
    return lineage;
}

std::vector<const Relation*> PartitionTree::members_of(const Relation& relation) {
    std::vector<const Relation*> members{&relation};
    if (!is_partitioned(&relation)) {
        return members;
    }
    for (const auto& [child, parent] : parents()) {
        if (std::ranges::count(lineage_of(parent), relation.row.oid) == 0) {
            continue;
        }
        if (members.emplace_back(catalog_->find(database_, child)) == nullptr) {
            throw DataError("pg_class lacks relation {}, a partition of {}", child,
                            to_string(relation.name));
        }
    }
    return members;
}

std::vector<const Relation*> PartitionTree::leaves_of(const Relation& relation) {
    std::vector<const Relation*> leaves = members_of(relation);
    std::erase_if(leaves, is_partitioned);
    return leaves;
}

}  // namespace walkit
