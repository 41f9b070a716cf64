// Makes a wide row fit: compresses values and moves them out of line, choosing as the server does.
#pragma once

#include <deque>

#include "heapfile/heap/attribute.h"

namespace walkit {

/// Longer tuples are shrunk; by default to this size, so that four fit on a page.
inline constexpr std::size_t toast_threshold = 2032;
/// The most bytes of a value in one row of a TOAST table.
inline constexpr std::size_t toast_chunk_size = 1996;

class RowShrinker {
public:
    /// A value that is to be cut into rows of the TOAST table. The pointer in its place has the
    /// value id 0, for the caller to fill in.
    struct MovedValue {
        std::size_t column;
        Bytes content;
        ToastPointer pointer;
    };

    /// Without a TOAST table, values are only compressed. `target` is toast_tuple_target.
    RowShrinker(std::span<const Attribute> attributes, Oid toast_table, std::size_t target)
        : attributes_(attributes), toast_table_(toast_table), target_(target) {}

    /// The changed values and the moved ones borrow from this object until the next call.
    /// The row may still be too long for a page.
    void shrink(std::span<AttributeValue> values, std::size_t header_length);

    const std::deque<MovedValue>& moved() const { return moved_; }

private:
    enum class Goal : std::uint8_t { compress, move };

    std::size_t stored_size(std::size_t column) const;
    /// The largest value that the goal may apply to, if the columns take more than `room`.
    std::optional<std::size_t> next_candidate(Goal goal, bool kept_inline, std::size_t room) const;
    void compress(std::size_t column);
    void move_out(std::size_t column);

    std::span<const Attribute> attributes_;
    Oid toast_table_;
    std::size_t target_;
    std::span<AttributeValue> values_;
    std::vector<bool> compression_tried_;
    std::vector<ByteVector> compressed_;
    std::deque<MovedValue> moved_;
};

}  // namespace walkit
