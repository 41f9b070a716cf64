// Lays a row's values out as the column data of a tuple.
#pragma once

#include "heapfile/types/type_layout.h"
#include "heapfile/types/varlena.h"

namespace walkit {

/// attstorage: what may be done to a value to make its row smaller.
enum class Storage : char { plain = 'p', external = 'e', main = 'm', extended = 'x' };

struct Attribute {
    TypeLayout layout{};
    Storage storage = Storage::plain;
    ToastCompression compression = ToastCompression::pglz;
};

struct AttributeValue {
    Bytes payload;  ///< Without a length header.
    bool is_null = true;
    VarlenaForm form = VarlenaForm::plain;
};

/// The size of the length header; it also decides whether the value is aligned.
inline std::size_t value_header_size(const Attribute& attribute, const AttributeValue& value) {
    if (attribute.layout.width != 0) {
        return 0;
    }
    if (value.form == VarlenaForm::plain) [[likely]] {
        const bool is_short = value.payload.size() <= max_short_varlena_payload &&
                              attribute.storage != Storage::plain;
        return is_short ? 1 : long_varlena_header_size;
    }
    return value.form == VarlenaForm::external ? sizeof ToastPointer::header
                                               : long_varlena_header_size;
}

/// Where a value that is not null ends, if the one before it ends at `at`.
inline std::size_t value_end(std::size_t at, const Attribute& attribute,
                             const AttributeValue& value) {
    const std::size_t header = value_header_size(attribute, value);
    const bool aligned = header == 0 || header == long_varlena_header_size;
    return (aligned ? align_up(at, attribute.layout.alignment) : at) + header +
           value.payload.size();
}

/// Writes a value that is not null and returns its end. `columns` has room for 8 bytes at `at`.
inline std::size_t write_value(Byte* columns, std::size_t at, const Attribute& attribute,
                               const AttributeValue& value) {
    const std::size_t header = value_header_size(attribute, value);
    const std::size_t size = value.payload.size();
    const std::size_t end = value_end(at, attribute, value);
    Byte* start = columns + end - size - header;
    store(columns + at, std::uint64_t{0});  // Padding, if there is any.
    if (header == 1) {
        *start = short_varlena_header(size);
    } else if (header == long_varlena_header_size) {
        store(start, long_varlena_header(size, value.form == VarlenaForm::compressed));
    } else if (header != 0) {
        store(start, ToastPointer::header);
    }
    copy_bytes(start + header, value.payload);
    return end;
}

inline std::size_t column_data_size(std::span<const Attribute> attributes,
                                    std::span<const AttributeValue> values) {
    std::size_t size = 0;
    for (std::size_t index = 0; index < values.size(); ++index) {
        size = values[index].is_null ? size : value_end(size, attributes[index], values[index]);
    }
    return size;
}

}  // namespace walkit
