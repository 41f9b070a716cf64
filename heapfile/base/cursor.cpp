#include "heapfile/base/cursor.h"

#include "heapfile/base/error.h"

namespace walkit {

void throw_short_read(std::size_t position, std::size_t wanted, std::size_t size) {
    throw DataError("data too short: {} bytes needed at offset {}, but it has {} in all", wanted,
                    position, size);
}

void throw_leftover_bytes(std::size_t position, std::size_t size) {
    throw DataError("data too long: its fields take {} bytes of {}", position, size);
}

std::string_view Cursor::read_c_string() {
    const std::size_t length = as_text(bytes_.subspan(position_)).find('\0');
    if (length == std::string_view::npos) {
        throw DataError("the text at offset {} has no end", position_);
    }
    return as_text(read_bytes(length + 1).first(length));
}

std::string_view Cursor::read_padded_string(std::size_t size) {
    const std::string_view field = as_text(read_bytes(size));
    return field.substr(0, field.find('\0'));
}

}  // namespace walkit
