// Characters that glibc's iconv converts to something else than the server does.
#pragma once

#include <span>

#include "heapfile/base/bytes.h"
#include "heapfile/types/text_encoding.h"

namespace walkit {

class DisputedCharacters {
public:
    DisputedCharacters(const TextEncoding& from, const TextEncoding& to);

    /// The first of them in `text`, which holds whole, valid characters; empty if there is none.
    Bytes find(Bytes text) const;

    /// Characters' bytes, read as a big-endian number.
    struct Codes {
        std::uint32_t first;
        std::uint32_t last = first;
    };

private:
    std::size_t character_size(Bytes text) const;

    TextEncoding from_;
    std::span<const Codes> codes_;
};

}  // namespace walkit
