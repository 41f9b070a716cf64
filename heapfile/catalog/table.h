// What it takes to read a table's rows, from the catalogs of one moment.
#pragma once

#include "heapfile/catalog/index_definition.h"
#include "heapfile/catalog/partition_tree.h"
#include "heapfile/catalog/row_cutter.h"
#include "heapfile/catalog/type_catalog.h"

namespace walkit {

/// It borrows from the catalogs that described it.
struct Table {
    const Relation* relation;
    std::span<const ColumnRow> columns;  ///< Dropped ones too.
    std::vector<DeclaredType> types;     ///< One for each column; none for a dropped one.
    RowCutter cutter;
    std::optional<Locator> toast;

    /// "shop.public.invoices". It is users' text.
    std::string name() const { return to_string(relation->name); }
    /// From 0. Nothing if there is no such column, or if it was dropped.
    std::optional<std::size_t> find_column(std::string_view column) const;
    /// The column that a user means by `typed`: exactly, or else as in SQL.
    std::optional<std::size_t> find_typed_column(std::string_view typed) const;
    /// The same, but throws Error if there is none.
    std::size_t require_column(std::string_view typed) const;
};

/// A virtual generated column is computed when it is read, and is null in the tuples.
inline bool is_virtual(const ColumnRow& column) {
    return column.generated == 'v';
}
/// Whether tuples hold its values.
inline bool holds_values(const ColumnRow& column) {
    return !column.is_dropped && !is_virtual(column);
}

/// Made by a user: no catalog, no temporary table, and not the transient table of a rewrite.
bool is_user_table(const Relation& relation);

/// The tables of one database. It reads each catalog at its first use, so it is for one thread, but
/// what it returns may be shared. It borrows the directory and the catalog.
class TableCatalog {
public:
    TableCatalog(const DataDirectory& directory, const Catalog& catalog, Oid database,
                 TypeSettings settings);

    const Catalog& catalog() const { return *catalog_; }
    const DatabaseRow& database() const { return *catalog_->find_database(database_); }
    PgVersion version() const { return directory_->version(); }
    /// Throws Error for one that walkit does not know.
    TextEncoding encoding() const;
    const TypeCatalog& types() const { return types_; }
    const IndexCatalog& indexes();
    PartitionTree& partitions() { return partitions_; }

    /// Throws DataError if the catalogs do not describe it.
    const Table& describe(const Relation& relation);

    /// A dropped column as it was, with its value for older tuples.
    struct FormerColumn {
        ColumnRow row;
        std::optional<ByteVector> missing_value;
    };
    /// From the dead row of pg_attribute, if that has not been pruned yet.
    std::optional<FormerColumn> find_former(const ColumnRow& dropped) const;

private:
    const ByteVector& missing_value(const ColumnRow& column);

    const DataDirectory* directory_;
    const Catalog* catalog_;
    Oid database_;
    TypeCatalog types_;
    PartitionTree partitions_;
    std::optional<IndexCatalog> indexes_;
    std::map<Oid, Table> tables_;
    /// The arrays of one element, as stored, by relation and column number.
    std::optional<std::map<std::pair<Oid, std::int16_t>, ByteVector>> missing_values_;
};

}  // namespace walkit
