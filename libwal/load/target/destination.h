// Where the rows of one COPY go: the table that was named, and the leaves that store its rows.
#pragma once

#include "libwal/load/target/target_table.h"

namespace walkit {

class PartitionScheme;
class TargetDatabase;

struct Destination {
    struct Leaf {
        const TargetTable* table;
        /// For each of its columns, that of the named table, or none. Empty if they are the same.
        std::vector<std::size_t> sources;
        /// False for a table that has pages already.
        bool may_freeze = false;
    };
    /// A partitioned table on the way from the topmost ancestor to the leaves.
    struct Level {
        /// Another level or a leaf.
        struct Branch {
            std::optional<std::size_t> level;
            std::optional<std::size_t> leaf;
        };

        std::string name;
        const PartitionScheme* scheme;
        /// The columns that its key reads, each with that of the named table.
        std::vector<std::pair<std::size_t, std::size_t>> columns;
        /// By partition, from this one on. A level above the named table has only the one that
        /// leads to it, so that a dump of many partitions does not take memory by their square.
        std::size_t first_branch = 0;
        std::vector<Branch> branches;
        bool is_above = false;
    };
    static constexpr std::size_t no_column = SIZE_MAX;

    /// With the input's columns.
    TargetTable table;
    std::vector<Leaf> leaves;
    /// Rows start at the first. Empty for a table that neither has nor is a partition.
    std::vector<Level> levels;
    /// Of the table, its leaves and its ancestors, each name once.
    std::vector<UnevaluatedRule> unevaluated;

    /// For a table that is its own leaf. It borrows the table.
    static Destination of_plain(const TargetTable& plain);
    /// `names` are exact, and empty for all the columns that COPY would take. Throws Error.
    static Destination of(TargetDatabase& database, const Relation& relation,
                          std::span<const std::string> names);

    /// The leaf for a row of the named table. `spare` is the caller's to keep. Throws DataError.
    std::size_t route(std::span<const AttributeValue> row, std::vector<AttributeValue>& spare,
                      Evaluation& evaluation) const;
    /// Whether routing, a constraint or a generated column reads this column of the named table.
    bool is_read(std::size_t column) const;
    /// Throws Error unless every column can be read from these fields, computed or left NULL.
    void require_complete(std::span<const std::size_t> field_columns) const;
};

}  // namespace walkit
