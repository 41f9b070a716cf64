// The rows that one thread has made of a part of the input, by the leaves that they go to.
#pragma once

#include <deque>

#include "heapfile/types/varlena.h"
#include "libwal/load/encode/row_block.h"

namespace walkit {

/// The rows of one table.
struct EncodedRows {
    /// The content of a key column's value that went to the TOAST table.
    struct MovedKey {
        std::size_t row;
        std::size_t column;
        VarlenaForm form;
        ByteVector payload;
    };

    RowBlock heap;
    RowBlock toast;
    /// Where among the bytes of `heap` each TOAST pointer has its value id.
    std::vector<std::size_t> toast_id_offsets;
    /// Only for a table with keys. Lines count from 0 at the start of the chunk.
    std::vector<std::uint32_t> lines;
    std::vector<MovedKey> moved_keys;

    void clear();
    /// Gives those pointers the ids from `first` on. Until then the rows of `toast` hold their
    /// ids' distance from `first`: a negative one if the pointer came with the rows before these.
    void number_toast_values(Oid first);
};

/// The value id and the chunk number of a row of a TOAST table.
struct ToastKey {
    Oid value;
    std::int32_t chunk;

    static ToastKey of(const RowBlock& block, const RowBlock::Row& row);
};

/// Its memory is used again and again.
class RowBatch {
public:
    struct Part {
        std::size_t leaf = 0;
        EncodedRows rows;
    };
    /// A place that gets a sequence's next value once the rows before these have had theirs.
    struct LateValue {
        RowBlock* block;
        std::uint32_t offset;
        std::uint32_t line;
        std::size_t column;  ///< Of the named table.
    };

    explicit RowBatch(std::size_t leaf_count) : by_leaf_(leaf_count) {}

    EncodedRows& rows_of(std::size_t leaf) {
        if (by_leaf_[leaf] == nullptr) [[unlikely]] {
            Part& taken = used_ < parts_.size() ? parts_[used_] : parts_.emplace_back();
            ++used_;
            taken.leaf = leaf;
            by_leaf_[leaf] = &taken.rows;
        }
        return *by_leaf_[leaf];
    }
    std::size_t part_count() const { return used_; }
    Part& part(std::size_t index) { return parts_[index]; }
    void clear();

    std::vector<LateValue> late_values;  ///< In the order of the input.
    /// Of all parts, TOAST rows' bytes included.
    std::size_t byte_size = 0;
    std::size_t row_count = 0;

private:
    std::deque<Part> parts_;
    std::size_t used_ = 0;
    std::vector<EncodedRows*> by_leaf_;
};

}  // namespace walkit
