#include "heapfile/page/items.h"

#include <algorithm>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

/// An item with its padding. No initialisers: an array of these must cost nothing to declare.
struct Extent {
    std::uint16_t start;
    std::uint16_t size;
    OffsetNumber offset;
};

/// Stacks the extents downwards from `top`, taking their bytes from `source`, which has the
/// page's layout. Neighbours that stay neighbours move in one piece. Returns the lowest byte used.
std::size_t stack_extents(Page page, const Byte* source, std::span<const Extent> extents,
                          std::size_t top) {
    std::size_t run_start = 0;
    std::size_t run_size = 0;
    for (const Extent& extent : extents) {
        if (std::size_t{extent.start} + extent.size != run_start) {
            std::memmove(page.data() + top, source + run_start, run_size);
            run_size = 0;
        }
        run_start = extent.start;
        run_size += extent.size;
        top -= extent.size;
        Byte* slot = page.data() + PageView::line_pointer_position(extent.offset);
        LinePointer pointer = LinePointer::unpack(load<std::uint32_t>(slot));
        pointer.offset = static_cast<std::uint16_t>(top);
        store(slot, pointer.pack());
    }
    std::memmove(page.data() + top, source + run_start, run_size);
    return top;
}

}  // namespace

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

void compact_items(Page page, PgVersion version) {
    page.require_sound_bounds();
    const std::size_t upper = page.upper();
    const std::size_t special = page.special();
    const OffsetNumber item_count = page.item_count();

    std::array<Extent, max_line_pointers> to_move;
    std::size_t count = 0;
    std::size_t top = special;  // Items from here up are in place already.
    std::size_t total = 0;
    std::size_t lowest = special;
    bool descending = true;
    for (OffsetNumber offset = 1; offset <= item_count; ++offset) {
        const auto pointer = LinePointer::unpack(
            load<std::uint32_t>(page.data() + PageView::line_pointer_position(offset)));
        if (pointer.state == ItemState::unused || !pointer.has_storage()) {
            continue;
        }
        const std::size_t size = max_align(pointer.length);
        const std::size_t end = pointer.offset + size;
        total += size;
        if (pointer.offset < upper || end > top || total > special - upper) [[unlikely]] {
            throw DataError("item {} ({} bytes at {}) overlaps another or is outside {} to {}",
                            offset, pointer.length, pointer.offset, upper, special);
        }
        descending = descending && end <= lowest;
        lowest = pointer.offset;
        if (count == 0 && end == top) {
            top = pointer.offset;
        } else {
            to_move[count++] = {pointer.offset, static_cast<std::uint16_t>(size), offset};
        }
    }

    const std::span extents(to_move.data(), count);
    if (!descending && version == PgVersion::v13) {
        std::sort(extents.begin(), extents.end(),
                  [](const Extent& left, const Extent& right) { return left.start > right.start; });
        descending = true;
    }
    if (descending) {
        // Each item moves up, onto space that those before it have left.
        page.set_upper(stack_extents(page, page.data(), extents, top));
        return;
    }
    alignas(64) std::array<Byte, page_size> copy;
    std::memcpy(copy.data() + upper, page.data() + upper, top - upper);
    page.set_upper(stack_extents(page, copy.data(), extents, top));
}

}  // namespace walkit
