#include "heapfile/page/items.h"

#include "heapfile/base/error.h"

namespace walkit {

MutableBytes reserve_item_checked(Page page, OffsetNumber offset, std::size_t length,
                                  Placement placement) {
    page.require_sound_bounds();
    const std::size_t count = page.item_count();
    if (offset == 0 || offset > count + 1) {
        throw DataError("cannot add item {} to a page of {} items", offset, count);
    }
    const bool reuses = offset <= count && placement == Placement::overwrite;
    if (reuses) {
        const LinePointer old = page.line_pointer(offset);
        if (old.state != ItemState::unused || old.has_storage()) {
            throw DataError("cannot add item {}: its line pointer is in use", offset);
        }
    }
    const std::size_t lower = page.lower() + (reuses ? 0 : line_pointer_size);
    if (length > page_size || lower + max_align(length) > page.upper()) {
        throw DataError("cannot add item {} of {} bytes: the page has {} free", offset, length,
                        page.hole_size());
    }
    if (!reuses) {
        Byte* slot = page.data() + PageView::line_pointer_position(offset);
        std::memmove(slot + line_pointer_size, slot, (count + 1 - offset) * line_pointer_size);
    }
    const std::size_t start = page.upper() - max_align(length);
    page.set_lower(lower);
    page.set_upper(start);
    page.set_line_pointer(offset, {static_cast<std::uint16_t>(start), ItemState::normal,
                                   static_cast<std::uint16_t>(length)});
    return {page.data() + start, length};
}

}  // namespace walkit
