// A table as it is now, which is what an undo script must fit.
#pragma once

#include "libwal/rows/changes/table_versions.h"

namespace walkit {

/// Columns are given by their places among the table's columns, which never change.
struct UndoTable {
    /// Reads the indexes and keeps only `described`'s address.
    UndoTable(TableCatalog& tables, const Table& described);

    const Table* table;
    std::string sql_name;
    std::vector<std::string> sql_columns;
    /// Of the primary key or another unique index. Rows with a null in it are found by content.
    std::vector<std::size_t> key;
    std::string sql_key_index;
    bool key_is_deferrable = false;
    /// Setting one of these in place could clash with a row that the same statement is about to
    /// change, or is not allowed. Such a row is taken out and put back instead.
    std::set<std::size_t> guarded;
    /// With triggers off, nothing enforces these.
    std::vector<std::vector<std::size_t>> deferrable_keys;
    /// Itself and the tables that it is a partition of, the topmost last.
    std::vector<Oid> lineage;
};

struct ForeignKeyRule {
    struct Side {
        const Table* table;
        std::vector<std::size_t> columns;
    };

    std::string name;
    Side child;
    Side parent;
};

/// Those that were validated, without the copies that partitions have.
std::vector<ForeignKeyRule> read_foreign_key_rules(TableCatalog& tables);

}  // namespace walkit
