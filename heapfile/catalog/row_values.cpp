#include "heapfile/catalog/row_values.h"

#include <algorithm>

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"
#include "heapfile/catalog/toast_reader.h"
#include "heapfile/types/stored_value.h"

namespace walkit {

RowValues::RowValues(TupleView tuple, std::span<const ColumnRow> columns, ToastSource* toast)
    : columns_(columns), values_(columns.size()), toast_(toast) {
    Cursor in(tuple.column_data());
    for (std::size_t index = 0; index < columns.size(); ++index) {
        if (!tuple.is_null(index)) {
            values_[index] = take_stored_value(in, layout_of(columns[index]));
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

std::string RowValues::get_text(std::string_view column) const {
    const std::optional<Bytes> value = stored(column);
    if (!value) {
        return {};
    }
    const Varlena varlena = read_varlena(*value);
    ToastReader none(nullptr);
    ToastSource& toast = toast_ != nullptr ? *toast_ : none;
    return std::string(as_text(toast.payload_of({varlena.payload, false, varlena.form})));
}

ByteVector RowValues::packed_elements(std::string_view column, std::uint8_t width) const {
    ByteVector bytes;
    if (const std::string array = get_text(column); !array.empty()) {
        for (const auto& element : array_elements(as_bytes(array), {width, width})) {
            if (!element) {
                throw DataError("column {} has a null element", column);
            }
            append(bytes, *element);
        }
    }
    return bytes;
}

std::vector<std::string> RowValues::get_text_array(std::string_view column) const {
    std::vector<std::string> elements;
    if (const std::string array = get_text(column); !array.empty()) {
        for (const std::optional<Bytes>& element : array_elements(as_bytes(array), {0, 4})) {
            if (!element) {
                throw DataError("column {} has a null element", column);
            }
            elements.emplace_back(as_text(*element));
        }
    }
    return elements;
}

}  // namespace walkit
