// Checks one foreign key for all the rows of a load, against loaded and existing rows.
//
// The distinct keys that the rows refer to are put in a hash table, and struck off by one scan of
// the referenced table. If they pass the memory limit, that is done for a share of them at a time.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "libwal/load/keys/row_origins.h"
#include "libwal/load/target/target_table.h"

namespace walkit {

class ForeignKeyCheck {
public:
    /// Any partition's copy of the key will do. It borrows its arguments.
    ForeignKeyCheck(const TargetForeignKey& key, SpillSpace& space)
        : key_(key), space_(space), referencing_(space), referenced_(space) {}

    /// Where a table has the referenced columns; empty if it holds no referenced rows.
    std::vector<std::size_t> referenced_columns_in(const Relation& table) const;

    /// Appends a row's key to `keys`, unless it has a NULL. Throws DataError where MATCH FULL
    /// forbids that. Any threads may call these three at once.
    void append_key(std::span<const AttributeValue> row, std::span<const std::size_t> columns,
                    bool is_referencing, RowOrigin origin, Evaluation& evaluation,
                    ByteVector& keys) const;
    void add_referencing(Bytes keys) { referencing_.add(keys); }
    void add_referenced(Bytes keys) { referenced_.add(keys); }

    /// Throws DataError for the first row whose key is not there.
    void verify(const DataDirectory& directory, const RowOrigins& origins, std::size_t memory,
                WorkerPool& pool) const;

private:
    class Search;

    const TargetForeignKey& key_;
    SpillSpace& space_;
    PieceSpool referencing_;
    PieceSpool referenced_;
};

}  // namespace walkit
