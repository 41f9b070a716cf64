// Turns the values of a row into a tuple, and its wide values into rows of the TOAST table.
#pragma once

#include "libwal/load/encode/row_batch.h"
#include "libwal/load/target/target_table.h"

namespace walkit {

/// For one thread.
class RowEncoder {
public:
    /// There is a value for each column, and wide ones are changed. Throws DataError, and then has
    /// added nothing.
    void encode(const TargetTable& table, std::span<AttributeValue> values, bool frozen,
                std::size_t input_size, EncodedRows& out);
    /// Where among the bytes of its block a value of the last row ends.
    std::size_t end_of(std::size_t column) const { return ends_[column]; }

    /// The last row's TOAST rows come one at a time, so that a huge value needs no huge buffers.
    /// All must be taken before the next row.
    bool has_toast_rows() const { return unfinished_values_ > 0; }
    void take_toast_row(EncodedRows& out);

private:
    void note_moved_values(const TargetTable& table, EncodedRows& out);

    std::optional<RowShrinker> shrinker_;
    std::vector<std::size_t> ends_;
    bool frozen_ = false;
    std::size_t unfinished_values_ = 0;
    std::int32_t next_chunk_ = 0;
};

}  // namespace walkit
