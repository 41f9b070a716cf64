#include "heapfile/types/stored_value.h"

#include "heapfile/base/error.h"
#include "heapfile/types/containers/array_reader.h"
#include "heapfile/types/varlena.h"

namespace walkit {

Bytes take_stored_value(Cursor& in, TypeLayout layout, std::size_t bias) {
    // A varlena with a short header is not aligned; padding is zeros, which no such header is.
    if (layout.width != 0 || in.peek<Byte>() == 0) {
        in.skip(align_up(in.position() + bias, layout.alignment) - bias - in.position());
    }
    return in.read_bytes(layout.width != 0 ? layout.width
                                           : read_varlena(Cursor(in).read_rest()).size);
}

Bytes inline_payload(Bytes stored, TypeLayout layout, ByteVector& expanded) {
    if (layout.width != 0) {
        return stored;
    }
    const Varlena value = read_varlena(stored);
    if (value.form == VarlenaForm::external) {
        throw DataError("a TOAST pointer stands where a whole value must be");
    }
    if (value.form == VarlenaForm::plain) {
        return value.payload;
    }
    expanded = decompress_value(value.payload);
    return expanded;
}

std::vector<std::optional<Bytes>> array_elements(Bytes payload, TypeLayout element) {
    ArrayReader array(payload, element);
    std::vector<std::optional<Bytes>> elements(array.size());
    for (std::optional<Bytes>& slot : elements) {
        slot = array.next();
        if (array.has_expanded()) {
            throw DataError("an element of an array is compressed by itself");
        }
    }
    return elements;
}

std::optional<std::string> stored_value_text(const Type& type, Bytes stored) {
    if (!type.can(TypeOperation::output)) {
        return std::nullopt;
    }
    try {
        if (type.layout.width == 0) {
            if (const Varlena value = read_varlena(stored); value.form == VarlenaForm::external) {
                const auto pointer = load<ToastPointer>(value.payload.data());
                return fmt::format("(TOAST value {} of {} bytes)", pointer.value,
                                   pointer.plain_size - long_varlena_header_size);
            }
        }
        ByteVector expanded;
        TextBuffer text;
        type.output(inline_payload(stored, type.layout, expanded), text);
        return std::string(text.view());
    } catch (const DataError&) {
        return std::nullopt;
    }
}

}  // namespace walkit
