// A tuple cut into its columns.
#pragma once

#include "heapfile/catalog/core_rows.h"
#include "heapfile/types/type_layout.h"

namespace walkit {

class ToastSource;

/// Of a table's column, which is never a C string.
inline TypeLayout layout_of(const ColumnRow& column) {
    return {static_cast<std::uint16_t>(column.length > 0 ? column.length : 0), column.alignment};
}

/// Borrows the tuple and the columns. Whatever does not fit throws DataError.
class RowValues {
public:
    /// `columns` are all the relation's, dropped ones too, in order.
    RowValues(TupleView tuple, std::span<const ColumnRow> columns, ToastSource* toast = nullptr);

    /// As stored, a varlena with its header; nothing for a null. `index` counts from 0.
    std::optional<Bytes> stored(std::size_t index) const { return values_.at(index); }
    std::optional<Bytes> stored(std::string_view column) const;
    bool has_column(std::string_view column) const;

    /// A column of that width which is not null: `get<Oid>("indrelid")`.
    template <Plain T>
    T get(std::string_view column) const {
        return load<T>(fixed(column, sizeof(T)).data());
    }
    bool get_bool(std::string_view column) const { return get<Byte>(column) != 0; }
    /// A column of type name.
    std::string_view get_name(std::string_view column) const;
    /// The payload of a column of variable width, fetched and expanded as needed; empty if null.
    std::string get_text(std::string_view column) const;
    /// An array of a fixed width, an int2vector or an oidvector; empty if null.
    template <Plain T>
    std::vector<T> get_array(std::string_view column) const {
        const ByteVector bytes = packed_elements(column, sizeof(T));
        std::vector<T> elements(bytes.size() / sizeof(T));
        for (std::size_t index = 0; index < elements.size(); ++index) {
            elements[index] = load<T>(&bytes[index * sizeof(T)]);
        }
        return elements;
    }
    /// A text[] column, such as reloptions; empty if null.
    std::vector<std::string> get_text_array(std::string_view column) const;

private:
    Bytes fixed(std::string_view column, std::size_t size) const;
    ByteVector packed_elements(std::string_view column, std::uint8_t width) const;

    std::span<const ColumnRow> columns_;
    std::vector<std::optional<Bytes>> values_;
    ToastSource* toast_;
};

}  // namespace walkit
