// Turns the fields of a row into a tuple, and its wide values into rows of the TOAST table.
#pragma once

#include "heapfile/types/value_input.h"
#include "libwal/load/encode/row_block.h"
#include "libwal/load/input/row_splitter.h"
#include "libwal/load/target/target_table.h"

namespace walkit {

struct EncodedRows {
    RowBlock heap;
    RowBlock toast;
    /// Where among the bytes of `heap` each TOAST pointer has its value id.
    std::vector<std::size_t> toast_id_offsets;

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

/// For one thread. It borrows its arguments.
class RowEncoder {
public:
    RowEncoder(const TargetTable& table, std::span<const std::size_t> field_columns,
               const InputRules& rules, bool frozen);
    RowEncoder(const RowEncoder&) = delete;
    RowEncoder& operator=(const RowEncoder&) = delete;

    /// There is a field for each of `field_columns`. Throws DataError, naming column and value.
    void encode(std::span<const Field> fields, std::size_t input_size, EncodedRows& out);

    /// The last row's TOAST rows come one at a time, so that a huge value needs no huge buffers.
    /// All must be taken before the next row.
    bool has_toast_rows() const { return unfinished_values_ > 0; }
    void take_toast_row(EncodedRows& out);

private:
    struct FieldReader {
        std::size_t column;
        ValueParser parser;
    };

    /// Returns whether any field is NULL.
    bool parse_fields(std::span<const Field> fields);
    void write_null_bitmap(Byte* bitmap, std::size_t header_length) const;
    void note_toast_pointers(const Byte* columns, EncodedRows& out);

    const TargetTable& table_;
    bool frozen_;
    std::vector<FieldReader> readers_;
    std::vector<Attribute> attributes_;
    std::vector<AttributeValue> values_;
    RowShrinker shrinker_;
    std::size_t unfinished_values_ = 0;
    std::int32_t next_chunk_ = 0;
};

}  // namespace walkit
