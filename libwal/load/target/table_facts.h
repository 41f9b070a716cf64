// What a database's catalogs say of its tables, beyond columns and indexes. Each catalog is read
// once, however many tables a load has.
#pragma once

#include <map>

#include "heapfile/catalog/catalog.h"

namespace walkit {

/// The server's own test. Single-user mode gives users' tables oids between this and 16384.
inline constexpr Oid first_oid_past_catalogs{12000};

/// A CHECK or a foreign key that the server enforces.
struct ConstraintFacts {
    Oid oid{};
    std::string name;
    Oid table{};
    Oid parent{};
    bool is_validated = true;
    std::string condition;
    Oid referenced_table{};  ///< Invalid for a CHECK.
    Oid referenced_index{};
    std::vector<std::int16_t> columns;
    std::vector<std::int16_t> referenced_columns;
    bool is_match_full = false;
    bool has_period = false;
};

struct PartitionKeyFacts {
    char strategy = 0;
    std::vector<std::int16_t> columns;  ///< 0 stands for the next of the expressions.
    std::vector<Oid> operator_classes;
    std::vector<Oid> collations;
    std::string expressions;
};

struct TableFacts {
    std::vector<std::string> options;
    std::uint32_t pages = 0;
    double rows = -1;
    bool has_row_security = false;
    std::map<std::int16_t, std::string> defaults;
    std::vector<const ConstraintFacts*> constraints;
    std::vector<std::string> triggers;  ///< Not those that the server makes for constraints.

    std::string bound;  ///< Empty unless it is a partition.
    Oid parent{};       ///< Of a partition.
    std::vector<Oid> partitions;
    PartitionKeyFacts key;
};

/// For one thread. It borrows the catalog.
class SchemaFacts {
public:
    SchemaFacts(const Catalog& catalog, Oid database);
    SchemaFacts(const SchemaFacts&) = delete;
    SchemaFacts& operator=(const SchemaFacts&) = delete;

    const TableFacts& of(Oid table) const;
    /// Throws DataError if pg_class lacks it.
    const Relation& relation(Oid oid) const;
    const ConstraintFacts* find_constraint(Oid oid) const;

    /// The sequence of an identity column; a partition's is its ancestor's.
    Oid identity_sequence(const Relation& table, const ColumnRow& column);
    /// A publication that has the table or one of its ancestors.
    std::optional<std::string> publication_of(const Relation& table) const;
    /// The type that a default operator class is for; invalid for other classes.
    Oid type_of_default_class(Oid operator_class);
    /// What ALTER DATABASE has set; empty if nothing.
    std::string database_setting(std::string_view name) const;

private:
    void read_classes();
    void read_constraints();
    void read_partitioning();
    void read_publications();

    const Catalog& catalog_;
    Oid database_;
    std::map<Oid, TableFacts> tables_;
    std::map<Oid, ConstraintFacts> constraints_;
    /// By the oid of a table or a schema; the invalid one stands for all tables.
    std::map<Oid, std::string> published_tables_;
    std::map<Oid, std::string> published_schemas_;
    std::map<std::pair<Oid, std::int32_t>, Oid> identity_sequences_;
    std::map<Oid, Oid> default_classes_;
};

}  // namespace walkit
