// Puts items on a slotted page and closes the gaps between them. Padding and freed space keep
// their stale bytes, exactly as on the server. A page that cannot take a change is a DataError.
#pragma once

#include "heapfile/base/version.h"
#include "heapfile/page/page.h"

namespace walkit {

/// What becomes of a line pointer that is already at the offset.
enum class Placement : std::uint8_t {
    shift,      ///< It moves up with all after it, as in most indexes.
    overwrite,  ///< It is reused, as in the heap. It must be unused.
};

/// reserve_item for any offset and any page; call that instead.
MutableBytes reserve_item_checked(Page page, OffsetNumber offset, std::size_t length,
                                  Placement placement);

/// Makes room for an item at `offset`, at most one past the last, and returns its bytes unwritten.
inline MutableBytes reserve_item(Page page, OffsetNumber offset, std::size_t length,
                                 Placement placement) {
    const std::size_t lower = page.lower();
    const std::size_t upper = page.upper();
    const bool appends = offset != 0 && PageView::line_pointer_position(offset) == lower;
    if (!appends || length > page_size || lower + line_pointer_size + max_align(length) > upper ||
        upper > page.special() || page.special() > page_size) {
        return reserve_item_checked(page, offset, length, placement);
    }
    const std::size_t start = upper - max_align(length);
    const LinePointer pointer{static_cast<std::uint16_t>(start), ItemState::normal,
                              static_cast<std::uint16_t>(length)};
    store(page.data() + lower, pointer.pack());
    page.set_lower(lower + line_pointer_size);
    page.set_upper(start);
    return {page.data() + start, length};
}

inline void add_item(Page page, OffsetNumber offset, Bytes item,
                     Placement placement = Placement::shift) {
    copy_bytes(reserve_item(page, offset, item.size(), placement).data(), item);
}

/// Adds an item after the last one and returns its offset.
inline OffsetNumber append_item(Page page, Bytes item) {
    const auto offset = static_cast<OffsetNumber>(page.item_count() + 1);
    add_item(page, offset, item);
    return offset;
}

/// Packs the items of all line pointers that are in use and have storage against the special
/// area, and sets pd_upper. Release 13 keeps their physical order; later ones lay them out in the
/// order of their line pointers.
void compact_items(Page page, PgVersion version);

}  // namespace walkit
