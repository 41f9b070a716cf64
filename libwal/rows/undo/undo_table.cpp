#include "libwal/rows/undo/undo_table.h"

#include <algorithm>

#include "heapfile/types/identifier.h"
#include "libwal/rows/row_text.h"

namespace walkit {
namespace {

std::size_t place_of(const Table& table, std::int16_t number) {
    if (number < 1 || static_cast<std::size_t>(number) > table.columns.size()) {
        throw DataError("a constraint of {} names a column that the table lacks", table.name());
    }
    return number - 1;
}

ForeignKeyRule::Side read_side(TableCatalog& tables, const RowValues& row,
                               std::string_view table_column, std::string_view key_column) {
    const Relation* relation =
        tables.catalog().find(tables.database().oid, row.get<Oid>(table_column));
    if (relation == nullptr) {
        throw DataError("foreign key {} names a table that pg_class lacks",
                        row.get_name("conname"));
    }
    ForeignKeyRule::Side side{&tables.describe(*relation)};
    for (const std::int16_t number : row.get_array<std::int16_t>(key_column)) {
        side.columns.push_back(place_of(*side.table, number));
    }
    return side;
}

}  // namespace

UndoTable::UndoTable(TableCatalog& tables, const Table& described)
    : table(&described), sql_name(sql_table_name(described.relation->name, tables.version())) {
    for (std::size_t index = 0; index < described.columns.size(); ++index) {
        sql_columns.push_back(sql_identifier(described.columns[index].name, tables.version()));
        if (described.columns[index].identity == 'a') {
            guarded.insert(index);
        }
    }
    const Oid oid = described.relation->row.oid;
    const IndexDefinition* const best = tables.indexes().row_key(oid);
    for (const IndexDefinition& index : tables.indexes().of(oid)) {
        if (!index.enforces_constraint()) {
            continue;
        }
        std::vector<std::size_t> columns;
        for (const IndexedColumn& column : index.key_columns()) {
            if (column.table_column != 0) {
                guarded.insert(columns.emplace_back(place_of(described, column.table_column)));
            }
        }
        // Any column may be one that an expression or a predicate reads.
        for (std::size_t column = 0;
             (index.has_expressions() || index.is_partial()) && column < described.columns.size();
             ++column) {
            guarded.insert(column);
        }
        if (!index.is_unique || index.is_exclusion || !index.is_valid || index.is_partial() ||
            index.has_expressions()) {
            continue;
        }
        if (!index.is_immediate) {
            deferrable_keys.push_back(columns);
        }
        if (&index == best || (best == nullptr && key.empty())) {
            key = columns;
            sql_key_index = sql_table_name(index.relation->name, tables.version());
            key_is_deferrable = !index.is_immediate;
        }
    }
    lineage = tables.partitions().lineage_of(oid);
}

std::vector<ForeignKeyRule> read_foreign_key_rules(TableCatalog& tables) {
    std::vector<ForeignKeyRule> rules;
    tables.catalog().scan(tables.database().oid, "pg_constraint", [&](const RowValues& row) {
        const bool is_temporal = row.has_column("conperiod") && row.get_bool("conperiod");
        if (row.get<char>("contype") == 'f' && row.get<Oid>("conparentid") == Oid::invalid &&
            row.get_bool("convalidated") && !is_temporal) {
            rules.push_back({std::string(row.get_name("conname")),
                             read_side(tables, row, "conrelid", "conkey"),
                             read_side(tables, row, "confrelid", "confkey")});
        }
    });
    return rules;
}

}  // namespace walkit
