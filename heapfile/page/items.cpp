#include "heapfile/page/items.h"

#include <algorithm>
#include <utility>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

/// No initialisers: an array of these must cost nothing to declare.
struct StoredItem {
    std::uint32_t pointer;   ///< Packed.
    std::uint32_t position;  ///< Of the line pointer.

    std::size_t start() const { return LinePointer::unpack(pointer).offset; }
    std::size_t size() const { return max_align(LinePointer::unpack(pointer).length); }
};

/// Without a branch, which the scattered redirects of a heap page would make unpredictable.
std::span<StoredItem> list_stored_items(PageView page, std::span<StoredItem> room) {
    std::size_t count = 0;
    const std::size_t end = PageView::line_pointer_position(page.item_count() + 1);
    for (std::size_t at = page_header_size; at < end; at += line_pointer_size) {
        const auto packed = load<std::uint32_t>(page.data() + at);
        const auto pointer = LinePointer::unpack(packed);
        room[count] = {packed, static_cast<std::uint32_t>(at)};
        count +=
            std::size_t{pointer.state != ItemState::unused} & std::size_t{pointer.has_storage()};
    }
    return room.first(count);
}

/// Whether each item lies below the one before. Throws unless all fit between pd_upper and `top`.
bool check_items(PageView page, std::span<const StoredItem> items, std::size_t top) {
    const std::size_t upper = page.upper();
    std::size_t total = 0;
    std::size_t lowest = top;
    bool descending = true;
    for (const StoredItem& item : items) {
        const std::size_t end = item.start() + item.size();
        total += item.size();
        if (item.start() < upper || end > top || upper + total > top) [[unlikely]] {
            throw DataError("item {} ({} bytes at {}) overlaps another or is outside {} to {}",
                            (item.position - page_header_size) / line_pointer_size + 1,
                            LinePointer::unpack(item.pointer).length, item.start(), upper,
                            page.special());
        }
        descending &= end <= std::exchange(lowest, item.start());
    }
    return descending;
}

/// Stacks the items downwards from `top`, taking their bytes from `source`, which has the
/// page's layout. Neighbours that stay neighbours move in one piece. Returns the lowest byte used.
std::size_t stack_items(Page page, const Byte* source, std::span<const StoredItem> items,
                        std::size_t top) {
    std::size_t run_start = 0;
    std::size_t run_size = 0;
    for (const StoredItem item : items) {
        if (item.start() + item.size() != run_start) {
            std::memmove(page.data() + top, source + run_start, run_size);
            run_size = 0;
        }
        run_start = item.start();
        run_size += item.size();
        top -= item.size();
        // The offset is a packed pointer's lowest field.
        store(page.data() + item.position,
              static_cast<std::uint32_t>(item.pointer - run_start + top));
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
    std::array<StoredItem, max_line_pointers> room;
    std::span<StoredItem> items = list_stored_items(page, room);
    std::size_t top = page.special();  // Items from here up are in place already.
    while (!items.empty() && items[0].start() + items[0].size() == top &&
           items[0].start() >= upper) {
        top = items[0].start();
        items = items.subspan(1);
    }

    bool descending = check_items(page, items, top);
    if (!descending && version == PgVersion::v13) {
        std::ranges::sort(items, std::greater(), &StoredItem::start);
        descending = true;
    }
    if (descending) {
        // Each item moves up, onto space that those before it have left.
        page.set_upper(stack_items(page, page.data(), items, top));
        return;
    }
    alignas(64) std::array<Byte, page_size> copy;
    std::memcpy(copy.data() + upper, page.data() + upper, top - upper);
    page.set_upper(stack_items(page, copy.data(), items, top));
}

}  // namespace walkit
