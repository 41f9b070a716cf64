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

    /// Goes from mark to mark, with the next ones at hand in a register.
    class Walk {
    public:
        /// `start` is not past the end of the text.
        Walk(const MarkedBytes& marks, std::size_t start)
            : bits_(marks.bits_.data()), origin_(start) {
            fetch();
        }

        /// The position of the next mark. Not to be called again after the end of the text.
        std::size_t take() {
            while (ahead_ == 0)
                [[unlikely]] {
                    origin_ += window;
                    fetch();
                }
            const std::size_t position = origin_ + std::countr_zero(ahead_);
            ahead_ &= ahead_ - 1;
            return position;
        }

    private:
        /// The bits that one load gives, wherever in a byte they start.
        static constexpr std::size_t window = 56;

        void fetch() {
            ahead_ = load<std::uint64_t>(bits_ + origin_ / 8) >> origin_ % 8 &
                     ((std::uint64_t{1} << window) - 1);
        }

        const Byte* bits_;
        std::size_t origin_;
        std::uint64_t ahead_ = 0;
    };

    /// The first mark at or after `position`.
    std::size_t next(std::size_t position) const { return Walk(*this, position).take(); }

private:
    void make_room(std::size_t text_size);
    /// Scans from `first`, a multiple of 8, to the end.
    bool scan_rest(std::string_view text, std::size_t first, const Marks& marks);

    ByteVector bits_;
};

bool has_odd_count(std::string_view text, char character);

/// Whether a field of these rows is empty or starts with a double quote. CSV reads those otherwise
/// than the text format does.
bool has_empty_or_quoted_field(std::string_view rows, char delimiter);

}  // namespace walkit
