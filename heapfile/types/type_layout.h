// How a value lies in a tuple, an array or a range.
#pragma once

#include <cstdint>

namespace walkit {

struct TypeLayout {
    std::uint16_t width;  ///< 0 for a value that carries its length (a varlena).
    std::uint8_t alignment;
};

}  // namespace walkit
