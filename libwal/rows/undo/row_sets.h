// Sorts net rows into sets that one statement can undo, and writes each set's values for COPY.
#pragma once

#include "libwal/rows/undo/net_rows.h"
#include "libwal/rows/undo/undo.h"

namespace walkit {

enum class UndoAction : std::uint8_t {
    remove,   ///< A row that was inserted.
    rebuild,  ///< An update that is undone by taking the row out and putting it back.
    update,
    restore,  ///< A row that was deleted.
};

enum class RowMatch : std::uint8_t {
    key,
    content_and_writer,  ///< Only a row that the change itself wrote.
    content,             ///< Any such row that is not older than the change.
};

struct RowSetKind {
    UndoAction action;
    RowMatch match;
    const UndoTable* table;     ///< Where the rows are now; for a restore, where they go.
    const UndoTable* target;    ///< Where they go: another only if they moved between partitions.
    std::size_t known_columns;  ///< Later ones were added since.
    /// Only for a restore into a table that has gained columns: whether its files are new too.
    bool is_rewritten = false;

    auto order() const {
        return std::tuple(action, match, table->table->relation->row.oid,
                          target->table->relation->row.oid, known_columns, is_rewritten);
    }
    friend bool operator<(const RowSetKind& left, const RowSetKind& right) {
        return left.order() < right.order();
    }
};

/// Deleted rows that COPY puts straight into their table, whose unique index is then the guard.
struct DirectRows {
    std::vector<std::size_t> columns;
    Spool lines;  ///< In COPY's text.
    /// The least and the greatest value of the key's first column, if its order needs no collation.
    std::optional<std::array<ByteVector, 2>> key_range;
};

/// Its columns are places among those of `kind.table`.
struct RowSet {
    RowSetKind kind;
    std::vector<std::size_t> old_columns;  ///< As they were before.
    std::vector<std::size_t> new_columns;  ///< As the change left them.
    /// Those that changed in any of the rows, and whether they did in all.
    std::map<std::size_t, bool> changed;
    std::uint64_t count = 0;
    Xid first_writer{};
    /// In COPY's text: the old columns, the new ones, and for a match by content the writer.
    Spool lines;
    /// If it is set, the old columns and the lines have only the values of foreign keys.
    std::optional<DirectRows> direct;
};

/// Gets a table's name, and why one of its rows cannot be undone.
using UndoFailureSink = std::function<void(const std::string& table, const std::string& why)>;

/// In the order in which they are to be undone. With `is_newest`, no other undo comes before them.
std::vector<RowSet> sort_into_sets(const std::deque<NetRow>& rows,
                                   std::span<const ForeignKeyRule> foreign_keys,
                                   OnConflict on_conflict, bool is_newest, ChangeReader& reader,
                                   const UndoFailureSink& fail);

/// The columns that the table has for one side of a foreign key; empty if it is not on that side.
std::vector<std::size_t> columns_on_side(const UndoTable& table, const ForeignKeyRule::Side& side);

}  // namespace walkit
