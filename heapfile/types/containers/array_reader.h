// Walks a stored array: a header, the dimensions, a bitmap if any element is null, the elements.
#pragma once

#include "heapfile/types/routines/support.h"

namespace walkit {

inline constexpr std::size_t max_array_dimensions = 6;

struct ArrayShape {
    std::size_t dimensions = 0;
    std::array<std::int32_t, max_array_dimensions> lengths{};
    std::array<std::int32_t, max_array_dimensions> lower_bounds{};
};

/// Borrows the payload. Throws DataError.
class ArrayReader {
public:
    ArrayReader(Bytes payload, TypeLayout element);

    const ArrayShape& shape() const { return shape_; }
    Oid element_type() const { return element_type_; }
    std::size_t size() const { return size_; }

    /// The next element's payload, or nothing for a null. One that had to be expanded lasts until
    /// the next call.
    std::optional<Bytes> next();
    bool has_expanded() const { return !expanded_.empty(); }

private:
    Cursor in_;
    TypeLayout element_;
    ArrayShape shape_;
    Oid element_type_{};
    std::size_t size_ = 0;
    std::size_t done_ = 0;
    Bytes present_;
    ByteVector expanded_;
};

}  // namespace walkit
