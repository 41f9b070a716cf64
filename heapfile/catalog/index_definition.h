// A database's indexes, as its catalogs describe them.
#pragma once

#include <map>

#include "heapfile/catalog/catalog.h"

namespace walkit {

struct OperatorClass {
    /// What its support functions say about deduplication.
    enum class EqualImage : std::uint8_t { never, always, if_deterministic, unknown };

    std::string name;
    Oid input_type{};
    bool is_builtin = false;
    bool is_default = false;
    EqualImage equal_image = EqualImage::never;
};

struct IndexedColumn {
    /// From 1; 0 for an expression.
    std::int16_t table_column = 0;
    /// The rest is for key columns only.
    const OperatorClass* operator_class = nullptr;
    Oid collation{};
    bool descending = false;
    bool nulls_first = false;
};

struct IndexDefinition {
    const Relation* relation = nullptr;
    Oid table{};
    /// The key columns, then those of INCLUDE. Catalog::columns(*relation) has their stored form.
    std::vector<IndexedColumn> columns;
    std::size_t key_count = 0;

    bool is_unique = false;
    bool nulls_not_distinct = false;
    bool is_primary = false;
    bool is_exclusion = false;
    bool is_replica_identity = false;
    /// False for a deferrable constraint.
    bool is_immediate = true;
    /// Whether queries may use it, and whether changes to the table must maintain it.
    bool is_valid = false;
    bool is_ready = false;

    std::optional<std::size_t> fillfactor;
    bool deduplicates = true;
    /// A partial index's condition as a pg_node_tree; otherwise empty.
    std::string predicate;
    /// The list of the expressions among its columns, in the same form.
    std::string expressions;

    Oid method() const { return relation->row.access_method; }
    std::span<const IndexedColumn> key_columns() const {
        return std::span(columns).first(key_count);
    }
    bool is_partial() const { return !predicate.empty(); }
    bool has_expressions() const;
    bool enforces_constraint() const { return is_unique || is_exclusion; }
};

/// Reads the catalogs once, when it is made. It borrows `catalog`, and throws what that throws.
class IndexCatalog {
public:
    IndexCatalog(const Catalog& catalog, Oid database);
    IndexCatalog(const IndexCatalog&) = delete;
    IndexCatalog& operator=(const IndexCatalog&) = delete;

    /// In order of oid.
    std::span<const IndexDefinition> of(Oid table) const;

    /// An index whose key columns tell all the table's rows apart: the primary key, the replica
    /// identity, or the shortest valid unique index on plain NOT NULL columns. Null if none does.
    const IndexDefinition* row_key(Oid table) const;

private:
    void read_operator_classes();
    IndexDefinition read_index(const RowValues& row) const;
    void read_options();

    const Catalog* catalog_;
    Oid database_;
    std::map<Oid, OperatorClass> operator_classes_;
    std::map<Oid, std::vector<IndexDefinition>> by_table_;
};

}  // namespace walkit
