// What the loader must know of a table that it fills.
#pragma once

#include "heapfile/catalog/expression/expression.h"
#include "heapfile/catalog/index_keys.h"
#include "heapfile/catalog/table.h"
#include "heapfile/heap/toast.h"

namespace walkit {

struct TargetColumn {
    std::string name;
    DeclaredType declared;  ///< No type if the column was dropped.
    bool not_null = false;
    bool is_generated = false;
    /// Whether an index or a foreign key reads it.
    bool is_key = false;
    /// Its default, or for a stored generated column its value.
    std::optional<Expression> computed;
    /// Why it has none, though the server would compute one.
    std::string why_not_computed;
    DomainGuard guard;

    /// Whether a header may lack it.
    bool may_be_left_out() const { return computed && !is_generated; }
};

struct ToastTable {
    const Relation* heap = nullptr;
    const Relation* index = nullptr;
};

struct TableCheck {
    std::string name;
    Expression condition;
};

struct TargetIndex {
    const IndexDefinition* definition;
    BtreeKey key;
    std::optional<Expression> predicate;
    /// The key finds their values in a row after those of the table's columns.
    std::vector<Expression> expressions;
};

/// An index that only the server can build.
struct ForeignIndex {
    const IndexDefinition* definition;
    std::string reason;
};

struct TargetForeignKey {
    /// How a column's values are made comparable with those of its partner.
    enum class Form : std::uint8_t { bytes, integer, trimmed, lowered, by_type };
    struct Part {
        std::size_t column;
        std::string referenced_name;
        Form form;
        const Type* type;
        const TextOrder* collation;
    };

    std::string name;
    /// The same for the copies of one constraint in all partitions.
    Oid origin{};
    const Relation* referenced = nullptr;
    /// The tables that hold the referenced rows: that one, or its leaves.
    std::vector<const Table*> holders;
    std::vector<Part> parts;
    bool is_match_full = false;
};

struct TargetTable {
    std::string name;                    ///< As SQL would name it.
    const Relation* relation = nullptr;  ///< Null in a scratch cluster.
    Locator locator;
    /// All of them, dropped ones too, and how each is stored.
    std::vector<TargetColumn> columns;
    std::vector<Attribute> attributes;
    /// The column for each field of a row.
    std::vector<std::size_t> input_columns;
    /// Whether the user gave that order.
    bool columns_listed = false;
    std::size_t fillfactor = 100;
    std::size_t toast_target = toast_threshold;
    std::optional<ToastTable> toast;
    /// What pg_class says; the rows are negative if never counted.
    std::uint32_t recorded_pages = 0;
    double recorded_rows = -1;
    bool is_unlogged = false;

    std::vector<TableCheck> checks;
    std::vector<TargetIndex> indexes;
    std::vector<ForeignIndex> foreign_indexes;
    std::vector<TargetForeignKey> foreign_keys;
    /// What the server would run or check for each row, and the load would not.
    std::vector<UnevaluatedRule> unevaluated;

    bool has_keys() const { return !indexes.empty() || !foreign_keys.empty(); }
};

}  // namespace walkit
