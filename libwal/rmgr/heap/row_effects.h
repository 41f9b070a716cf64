// Which row versions a record adds and removes, and where they lie.
#pragma once

#include "libwal/rmgr/heap/heap_records.h"

namespace walkit {

enum class RowAction : std::uint8_t { none, insert, update, remove };

/// ON CONFLICT inserts on trial. Such a row counts when it is confirmed, and taking it back is no
/// removal. Locks are no action either.
struct RowEffects {
    RowAction action = RowAction::none;
    /// For a removal: the row goes on in another partition, by an insert that follows.
    bool moves_partition = false;

    const BlockRef* old_block = nullptr;
    OffsetNumber old_offset = 0;
    Xid old_xmax{};

    const BlockRef* new_block = nullptr;
    std::size_t new_count = 0;
    OffsetNumber first_new_offset = 1;
    PackedArray<OffsetNumber> new_offsets;  ///< Empty if they follow one another.

    /// Throws DataError for a malformed record.
    static RowEffects of(const Record& record);

    const Locator& file() const { return (old_block != nullptr ? old_block : new_block)->locator; }
    OffsetNumber new_offset(std::size_t index) const {
        return new_offsets.empty() ? static_cast<OffsetNumber>(first_new_offset + index)
                                   : new_offsets[index];
    }

    // These two take the page as it is after the record or at any later time, when pruning may have
    // taken the tuple or given its place to another. They throw DataError for a damaged page.
    std::optional<TupleView> find_old(PageView page) const;
    std::optional<TupleView> find_new(const Record& record, std::size_t index, PageView page) const;
};

/// The new row versions, if the record itself holds all of them. Otherwise empty.
std::vector<LoggedTuple> logged_new_tuples(const Record& record);

}  // namespace walkit
