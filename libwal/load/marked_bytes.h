// Finds the bytes that give COPY's input its structure, many at a time.
#pragma once

#include <array>

#include "heapfile/base/bytes.h"

namespace walkit {

/// One bit for each byte of a text.
class MarkedBytes {
public:
    using Marks = std::array<char, 5>;

    /// Notes where the marks are; the end of the text counts as one too. Returns whether the
    /// text is all ASCII and free of NUL.
    bool scan(std::string_view text, const Marks& marks);
    /// The same without vector instructions: what runs where the processor has none.
    bool scan_portable(std::string_view text, const Marks& marks);

    /// The first mark at or after `position`, which is not past the end of the text.
    std::size_t next(std::size_t position) const {
        for (;; position += 56) {
            const std::uint64_t bits =
                load<std::uint64_t>(bits_.data() + position / 8) >> position % 8;
            if (bits != 0) [[likely]] {
                return position + std::countr_zero(bits);
            }
        }
    }

private:
    void make_room(std::size_t text_size);
    /// Scans from `first`, a multiple of 8, to the end.
    bool scan_rest(std::string_view text, std::size_t first, const Marks& marks);

    ByteVector bits_;
};

bool has_odd_count(std::string_view text, char character);

}  // namespace walkit
