#include "heapfile/catalog/row_values.h"

#include <algorithm>

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"

namespace walkit {
namespace {

/// A varlena's first byte: this value opens a TOAST pointer, any other odd one is a whole header.
constexpr Byte toast_pointer_mark = 0x01;

Bytes read_varlena(Cursor& in) {
    constexpr std::size_t toast_pointer_size = 18;
    const auto first = in.peek<Byte>();
    if (first == toast_pointer_mark) {
        return in.read_bytes(toast_pointer_size);
    }
    if ((first & 1) != 0) {
        return in.read_bytes(first >> 1);
    }
    const std::size_t size = in.peek<std::uint32_t>() >> 2;
    if (size < sizeof(std::uint32_t)) {
        throw DataError("a value of {} bytes is shorter than its header", size);
    }
    return in.read_bytes(size);
}

Bytes varlena_content(Bytes stored) {
    constexpr Byte compressed_mark = 0x02;
    Cursor in(stored);
    const auto first = in.peek<Byte>();
    if (first == toast_pointer_mark || (first & 3) == compressed_mark) {
        throw DataError("a catalog value is compressed or toasted, which walkit does not read");
    }
    in.skip((first & 1) != 0 ? 1 : 4);
    return in.read_rest();
}

Bytes read_stored_value(Cursor& in, const ColumnRow& column) {
    // A varlena with a short header is not aligned; padding is zeros, which no such header is.
    if (column.length != -1 || in.peek<Byte>() == 0) {
        in.align(column.alignment);
    }
    if (column.length == -1) {
        return read_varlena(in);
    }
    return in.read_bytes(column.length == -2 ? Cursor(in).read_c_string().size() + 1
                                             : static_cast<std::size_t>(column.length));
}

}  // namespace

RowValues::RowValues(TupleView tuple, std::span<const ColumnRow> columns)
    : columns_(columns), values_(columns.size()) {
    Cursor in(tuple.column_data());
    for (std::size_t index = 0; index < columns.size(); ++index) {
        if (!tuple.is_null(index)) {
            values_[index] = read_stored_value(in, columns[index]);
        }
    }
}

bool RowValues::has_column(std::string_view column) const {
    return std::any_of(columns_.begin(), columns_.end(),
                       [&](const ColumnRow& candidate) { return candidate.name == column; });
}

std::optional<Bytes> RowValues::stored(std::string_view column) const {
    for (std::size_t index = 0; index < columns_.size(); ++index) {
        if (columns_[index].name == column) {
            return values_[index];
        }
    }
    throw DataError("the catalog has no column {}", column);
}

Bytes RowValues::fixed(std::string_view column, std::size_t size) const {
    const std::optional<Bytes> value = stored(column);
    if (!value || value->size() != size) {
        throw DataError("column {} is null or not {} bytes wide", column, size);
    }
    return *value;
}

std::string_view RowValues::get_name(std::string_view column) const {
    constexpr std::size_t size = 64;
    return Cursor(fixed(column, size)).read_padded_string(size);
}

std::vector<std::string> RowValues::get_text_array(std::string_view column) const {
    const std::optional<Bytes> value = stored(column);
    if (!value) {
        return {};
    }
    Cursor in(varlena_content(*value));
    const auto dimensions = in.read<std::uint32_t>();
    const bool has_nulls = in.read<std::uint32_t>() != 0;
    in.skip(sizeof(Oid));
    if (dimensions == 0) {
        return {};
    }
    if (dimensions > 1 || has_nulls) {
        throw DataError("column {} is not a plain list", column);
    }
    const auto count = in.read<std::uint32_t>();
    in.skip(sizeof(std::int32_t));  // The lower bound.
    std::vector<std::string> elements;
    for (std::uint32_t index = 0; index < count; ++index) {
        in.align(4);
        elements.emplace_back(as_text(varlena_content(read_varlena(in))));
    }
    return elements;
}

}  // namespace walkit
