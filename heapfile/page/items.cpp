#include "heapfile/page/items.h"

#include <algorithm>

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

/// Neighbouring items that stay neighbours.
struct ItemMove {
    std::uint16_t from;
    std::uint16_t to;
    std::uint16_t size;
};

/// Points the items at their places in a stack that grows down from the special area, and sets
/// pd_upper. Returns the moves that bring their bytes there.
std::span<ItemMove> stack_items(Page page, std::span<const StoredItem> items,
                                std::span<ItemMove> room) {
    const std::size_t upper = page.upper();
    const std::size_t special = page.special();
    std::size_t count = 0;
    std::size_t top = special;
    for (; !items.empty() && items[0].start() + items[0].size() == top && items[0].start() >= upper;
         items = items.subspan(1)) {
        top = items[0].start();  // In place already.
    }
    std::size_t run_start = top;
    std::size_t run_top = top;
    const auto end_run = [&] {
        if (run_start != top) {
            room[count++] = {static_cast<std::uint16_t>(run_start), static_cast<std::uint16_t>(top),
                             static_cast<std::uint16_t>(run_top - top)};
        }
        run_top = top;
    };
    for (const StoredItem item : items) {
        const std::size_t end = item.start() + item.size();
        if (item.start() < upper || end > special || upper + item.size() > top) [[unlikely]] {
            throw DataError("item {} ({} bytes at {}) overlaps another or is outside {} to {}",
                            (item.position - page_header_size) / line_pointer_size + 1,
                            LinePointer::unpack(item.pointer).length, item.start(), upper, special);
        }
        if (end != run_start) {
            end_run();
        }
        run_start = item.start();
        top -= item.size();
        // The offset is a packed pointer's lowest field.
        store(page.data() + item.position,
              static_cast<std::uint32_t>(item.pointer - run_start + top));
    }
    end_run();
    page.set_upper(top);
    return room.first(count);
}

/// Any move may land on another's source. So the largest is made in place, and the others wait
/// outside the page meanwhile.
void move_items(Page page, std::span<ItemMove> moves) {
    if (moves.empty()) {
        return;
    }
    std::swap(moves.front(), *std::ranges::max_element(moves, {}, &ItemMove::size));
    alignas(64) std::array<Byte, page_size> waiting;
    for (const ItemMove& move : moves.subspan(1)) {
        std::memcpy(&waiting[move.to], page.data() + move.from, move.size);
    }
    std::memmove(page.data() + moves[0].to, page.data() + moves[0].from, moves[0].size);
    for (const ItemMove& move : moves.subspan(1)) {
        std::memcpy(page.data() + move.to, &waiting[move.to], move.size);
    }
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
    std::array<StoredItem, max_line_pointers> item_room;
    const std::span<StoredItem> items = list_stored_items(page, item_room);
    if (version == PgVersion::v13) {
        std::ranges::sort(items, std::greater(), &StoredItem::start);
    }
    std::array<ItemMove, max_line_pointers> move_room;
    move_items(page, stack_items(page, items, move_room));
}

}  // namespace walkit
