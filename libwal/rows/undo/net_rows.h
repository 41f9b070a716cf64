// What a run of changes comes to for each row: how it was before the first, and after the last.
// Rows do not depend on each other then, so they can be undone a whole set at a time.
#pragma once

#include <deque>

#include "libwal/rows/changes/row_image.h"
#include "libwal/rows/undo/undo_table.h"

namespace walkit {

struct RowState {
    const UndoTable* now = nullptr;  ///< Null if the row did not exist.
    const TableVersion* version = nullptr;
    ByteVector tuple;
};

struct NetRow {
    RowState before;
    RowState after;
    /// Of the last change.
    Xid writer{};
    Locator file;
    /// It left its partition, and its insert into the other is not among the changes.
    bool is_moving = false;
};

/// Undoing one half of a move alone would lose the row, or double it.
inline constexpr std::string_view half_move_refusal =
    "the update moved it between partitions, and only one side of that is selected and known";

/// The key's columns, if the row can be found by them; otherwise empty.
std::span<const std::size_t> usable_key(const UndoTable& table, const RowImage& row);

class NetRows {
public:
    explicit NetRows(ChangeReader& reader) : earlier_(reader) {}

    /// `images` are loaded with the change. Returns false, having changed nothing, if it does not
    /// go on from the row as the last change left it: the rows so far must then be undone on their
    /// own, after it. Throws DataError, having changed nothing, for what is not known.
    bool add(const RowChange& change, const UndoTable& table, ChangeImages& images);
    /// Forgets what is to be undone in rows that TRUNCATE has removed. Returns how many there were.
    std::uint64_t truncate(const UndoTable& table);

    const std::deque<NetRow>& rows() const { return rows_; }
    std::uint64_t memory() const { return memory_; }
    /// Whether the insert of a row that has left its partition is still to come.
    bool is_moving() const { return moving_ != nullptr; }
    void clear();

private:
    static std::string identity_of(const UndoTable& table, RowImage& row);
    bool is_as_left(const NetRow& row, RowImage& old_row);
    NetRow* take_earlier(const std::string& identity, Xid writer, RowImage& old_row);
    NetRow* take_moved_row(const RowChange& change);

    std::deque<NetRow> rows_;
    /// The rows that exist, by table and by key or content, and then by writer.
    std::unordered_map<std::string, std::multimap<Xid, NetRow*>> existing_;
    NetRow* moving_ = nullptr;
    Lsn moving_from_{};
    std::uint64_t memory_ = 0;
    RowImage earlier_;
};

}  // namespace walkit
