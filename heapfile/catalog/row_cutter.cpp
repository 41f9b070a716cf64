#include "heapfile/catalog/row_cutter.h"

#include "heapfile/base/error.h"

namespace walkit {
namespace {

[[noreturn]] void throw_past_tuple(std::size_t column) {
    throw DataError("column {} does not fit in the tuple", column + 1);
}

}  // namespace

RowCutter::RowCutter(std::span<const ColumnRow> columns) : missing_(columns.size()) {
    columns_.reserve(columns.size());
    for (const ColumnRow& column : columns) {
        if (column.length < -1) {
            throw DataError("column {} has a length that no table's column can have",
                            column.number);
        }
        columns_.push_back({column.length, column.alignment});
    }
}

void RowCutter::set_missing_value(std::size_t column, Bytes payload) {
    missing_.at(column).emplace(payload.begin(), payload.end());
}

void RowCutter::cut(TupleView tuple, std::span<AttributeValue> values) const {
    const std::size_t count = tuple.column_count();
    const Bytes data = tuple.column_data();
    const Byte* const present =
        tuple.has(infomask::has_nulls) ? tuple.bytes().data() + tuple_header_size : nullptr;
    if (count > columns_.size()) [[unlikely]] {
        throw DataError("the tuple has {} columns, but the table has {}", count, columns_.size());
    }
    if (present != nullptr && tuple.header_length() < tuple_header_size + (count + 7) / 8)
        [[unlikely]] {
        throw DataError("the tuple's header is too short for its null bitmap");
    }
    std::size_t at = 0;
    for (std::size_t index = 0; index < count; ++index) {
        AttributeValue& value = values[index];
        value.form = VarlenaForm::plain;
        value.is_null = present != nullptr && (present[index / 8] >> index % 8 & 1) == 0;
        if (value.is_null) {
            value.payload = {};
            continue;
        }
        const Column column = columns_[index];
        std::size_t length = column.length;
        if (column.length > 0) {
            at = align_up(at, column.alignment);
        } else if (at < data.size() && (data[at] & 1) != 0 && data[at] != 1) [[likely]] {
            length = (data[at++] >> 1) - 1;  // A short header.
        } else {
            // Padding is zeros, which no header of one or two bytes is.
            at = at < data.size() && data[at] == 0 ? align_up(at, column.alignment) : at;
            const Varlena stored = read_varlena(data.subspan(std::min(at, data.size())));
            value.form = stored.form;
            length = stored.payload.size();
            at += stored.size - length;
        }
        if (at + length > data.size()) [[unlikely]] {
            throw_past_tuple(index);
        }
        value.payload = {data.data() + at, length};
        at += length;
    }
    if (at != data.size()) [[unlikely]] {
        throw DataError("the tuple's columns take {} of its {} bytes", at, data.size());
    }
    for (std::size_t index = count; index < columns_.size(); ++index) {
        const std::optional<ByteVector>& missing = missing_[index];
        values[index] = missing ? AttributeValue{*missing, false} : AttributeValue{};
    }
}

}  // namespace walkit
