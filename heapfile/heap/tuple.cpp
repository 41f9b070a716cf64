#include "heapfile/heap/tuple.h"

#include "heapfile/base/error.h"

namespace walkit {

bool TupleView::is_null(std::size_t column) const {
    if (column >= column_count()) {
        return true;
    }
    if (!has(infomask::has_nulls)) {
        return false;
    }
    const std::size_t at = tuple_header_size + column / 8;
    if (at >= header_length() || at >= bytes_.size()) {
        throw DataError("a tuple header of {} bytes has no room for the nulls of {} columns",
                        header_length(), column_count());
    }
    return (bytes_[at] >> column % 8 & 1) == 0;
}

void TupleView::throw_too_short(std::size_t size) {
    throw DataError("a tuple of {} bytes is shorter than its header", size);
}

void TupleView::throw_bad_header_length() const {
    throw DataError("a tuple of {} bytes has a header length of {}", bytes_.size(),
                    header_length());
}

}  // namespace walkit
