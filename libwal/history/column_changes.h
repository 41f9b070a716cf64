// What a transaction's events on pg_attribute say about tables' columns.
#pragma once

#include "libwal/history/catalog_pages.h"
#include "libwal/history/name_history.h"

namespace walkit {

struct ColumnEdit {
    Oid database;
    Oid table;
    ColumnChange change;  ///< Without the table's name.
};

/// `events` are one transaction's, in log order. The edits are by table and column, and include the
/// columns of tables that it created.
std::vector<ColumnEdit> find_column_edits(std::span<const TupleEvent> events, PgVersion version);

}  // namespace walkit
