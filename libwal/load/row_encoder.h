// Turns the fields of a row into a tuple, and its wide values into rows of the TOAST table.
#pragma once

#include "heapfile/heap/value_input.h"
#include "libwal/load/row_block.h"
#include "libwal/load/row_splitter.h"
#include "libwal/load/target_table.h"

namespace walkit {

struct EncodedRows {
    /// A value in the TOAST table, still without its id.
    struct ToastValue {
        std::size_t id_offset;  ///< Of the id in its pointer, among the bytes of `heap`.
        std::size_t first_row;
        std::size_t row_count;
    };

    RowBlock heap;
    RowBlock toast;
    std::vector<ToastValue> toast_values;

    void clear();
    /// Gives the TOAST values the ids from `first` on.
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

private:
    struct FieldReader {
        std::size_t column;
        ValueParser parser;
    };

    /// Returns whether any field is NULL.
    bool parse_fields(std::span<const Field> fields);
    void write_null_bitmap(Byte* bitmap, std::size_t header_length) const;
    void add_toast_rows(const Byte* columns, EncodedRows& out) const;

    const TargetTable& table_;
    bool frozen_;
    std::vector<FieldReader> readers_;
    std::vector<Attribute> attributes_;
    std::vector<AttributeValue> values_;
    RowShrinker shrinker_;
};

}  // namespace walkit
