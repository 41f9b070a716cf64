// Names the rows that findings hit, by the table's key.
#pragma once

#include "heapfile/catalog/index_definition.h"
#include "heapfile/check/relation_scan.h"
#include "heapfile/inspect/page_fields.h"

namespace walkit {

class HitRows {
public:
    /// `key` and its files are null for a table without one, whose rows are named by ctid.
    HitRows(const CheckSetting& setting, const Catalog& catalog, const TypeCatalog& types,
            const CheckedRelation& table, const IndexDefinition* key,
            const StoredRelation* key_files);

    /// Adds rows that can be read in the table: the first few of `count`.
    void add(Finding& finding, std::span<const ItemPointer> rows, std::uint64_t count) const;

    /// Completes the table's own findings: with the row at an item, and with the keys that the
    /// index has for blocks that cannot be read.
    void complete(std::span<Finding> findings) const;

private:
    struct BlockRun {
        BlockNumber last;
        Finding* finding;
    };

    void add_from_index(const std::map<BlockNumber, BlockRun>& runs) const;

    const CheckSetting* setting_;
    const CheckedRelation* table_;
    const StoredRelation* key_files_;
    PageContext table_context_;
    PageContext key_context_;
    std::vector<std::string> table_key_;
    std::vector<std::string> index_key_;  ///< An index keeps the names that it was made with.
};

}  // namespace walkit
