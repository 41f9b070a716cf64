// Reads the live rows of heap pages as a table's indexes see them.
#pragma once

#include "heapfile/catalog/expression/expression.h"
#include "heapfile/catalog/table.h"
#include "heapfile/catalog/toast_reader.h"
#include "heapfile/check/index/item_marks.h"
#include "heapfile/cluster/status/outcomes.h"
#include "heapfile/index/btree_key.h"

namespace walkit {

/// A B-tree that must have an entry for each live row that meets its condition.
struct CoveringIndex {
    const BtreeKey* key = nullptr;
    const Expression* condition = nullptr;
};

/// What the threads that read one table share.
class IndexedTable {
public:
    IndexedTable(const DataDirectory& directory, const Table& table,
                 std::vector<CoveringIndex> indexes, std::size_t memory);

private:
    friend class LiveRowReader;

    /// The TOAST table is read only if a key or a condition needs one of its values.
    const ToastDirectory* toast();

    const DataDirectory& directory_;
    const Table& table_;
    std::vector<CoveringIndex> indexes_;
    /// The varlena columns among those that the indexes read.
    std::vector<std::size_t> wide_columns_;
    std::size_t memory_;
    std::once_flag has_toast_;
    std::optional<SpillSpace> toast_space_;
    std::optional<ToastDirectory> toast_;
};

/// For one thread.
class LiveRowReader {
public:
    struct Entry {
        OffsetNumber root = 0;
        std::uint64_t hash = 0;
    };

    explicit LiveRowReader(IndexedTable& table);

    /// False if the page's items make no sense.
    bool read(BlockNumber block, PageView page);

    std::span<const ItemMark> marks() const { return marks_; }
    /// Those that the page's rows should have in an index, by its place in the table's list.
    std::span<const Entry> entries(std::size_t index) const { return entries_[index]; }
    /// How many rows of the page had no known fate, or no key to be had, and why the first.
    std::size_t unread_rows() const { return unread_rows_; }
    const std::string& first_cause() const { return first_cause_; }

private:
    ItemMark read_item(BlockNumber block, PageView page, OffsetNumber root);
    void add_entries(TupleView tuple, ItemPointer root);
    void note_unread(std::string cause);

    IndexedTable& table_;
    RowJudge judge_;
    Evaluation evaluation_;
    std::vector<AttributeValue> values_;
    std::vector<ByteVector> expanded_;
    std::vector<ItemMark> marks_;
    std::vector<std::vector<Entry>> entries_;
    std::size_t unread_rows_ = 0;
    std::string first_cause_;
};

}  // namespace walkit
