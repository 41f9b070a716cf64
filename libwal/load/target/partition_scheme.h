// How one partitioned table shares its rows among its partitions.
#pragma once

#include "heapfile/catalog/expression/expression_compiler.h"
#include "libwal/load/target/table_facts.h"

namespace walkit {

class PartitionScheme {
public:
    /// Throws UnsupportedExpression for a key that walkit cannot compute, order or hash.
    PartitionScheme(const Relation& table, std::span<const ColumnRow> columns, SchemaFacts& tables,
                    const TypeCatalog& types, ExpressionCompiler& compiler);

    /// The table's columns, and those of them that the key reads.
    std::span<const ColumnRow> table_columns() const { return columns_; }
    const std::vector<std::size_t>& key_columns() const { return key_columns_; }

    /// For the evaluation's row: the place of its partition in TableFacts::partitions.
    std::optional<std::size_t> find(Evaluation& evaluation) const;
    /// "(2024-01-01, north)".
    std::string key_text(Evaluation& evaluation) const;

private:
    struct KeyPart {
        Expression value;
        const TextOrder* collation = nullptr;
    };
    struct BoundValue {
        int infinity = 0;  ///< -1 for MINVALUE and 1 for MAXVALUE.
        ByteVector payload;
    };
    using Bound = std::vector<BoundValue>;
    /// A listed value has only a lower bound.
    struct Entry {
        Bound lower;
        Bound upper;
        std::size_t partition;
    };

    void read_key(const PartitionKeyFacts& facts, SchemaFacts& tables, const TypeCatalog& types,
                  ExpressionCompiler& compiler);
    void read_bound(const TreeNode& bound, std::size_t partition, ExpressionCompiler& compiler);
    Bound read_range_bound(const TreeNode& list, ExpressionCompiler& compiler) const;
    int compare(std::span<const Datum> values, const Bound& bound) const;
    bool starts_before(const Entry& left, const Entry& right) const;
    std::optional<std::size_t> find_by_hash(std::span<const Datum> values) const;

    std::span<const ColumnRow> columns_;
    char strategy_;
    std::vector<KeyPart> key_;
    std::vector<std::size_t> key_columns_;
    std::vector<Entry> entries_;  ///< In order.
    /// By modulus, and then by remainder.
    std::map<std::uint64_t, std::map<std::uint64_t, std::size_t>> hashed_;
    std::optional<std::size_t> for_null_;
    std::optional<std::size_t> default_;
};

/// A key's values as messages give them: "(7, null)".
std::string key_values_text(std::span<const Type* const> types, std::span<const Datum> values);

}  // namespace walkit
