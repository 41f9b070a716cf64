#include "heapfile/index/index_items.h"

#include "heapfile/base/error.h"
#include "heapfile/page/items.h"

namespace walkit {
namespace {

LinePointer stored_item(PageView page, OffsetNumber offset) {
    const LinePointer pointer = page.line_pointer(offset);
    if (pointer.offset < page.upper() || pointer.offset % 8 != 0 ||
        std::size_t{pointer.offset} + pointer.length > page.special()) {
        throw DataError("item {} claims {} bytes at {}, outside the page's items", offset,
                        pointer.length, pointer.offset);
    }
    return pointer;
}

// Gives an item a new padded size. Its end stays put, so the items below it slide up or down, and
// their line pointers follow. Returns the item's new start.
std::uint16_t resize_item(Page page, LinePointer item, std::size_t padded_size) {
    const auto distance = static_cast<std::ptrdiff_t>(max_align(item.length)) -
                          static_cast<std::ptrdiff_t>(padded_size);
    if (distance == 0) {
        return item.offset;
    }
    const std::size_t upper = page.upper();
    std::memmove(page.data() + upper + distance, page.data() + upper, item.offset - upper);
    page.set_upper(upper + distance);

    Byte* const pointers = page.data() + page_header_size;
    const std::size_t count = page.item_count();
    for (std::size_t i = 0; i < count; ++i) {
        Byte* const at = pointers + i * line_pointer_size;
        LinePointer pointer = LinePointer::unpack(load<std::uint32_t>(at));
        if (pointer.has_storage() && pointer.offset <= item.offset) {
            pointer.offset = static_cast<std::uint16_t>(pointer.offset + distance);
        }
        store(at, pointer.pack());
    }
    return static_cast<std::uint16_t>(item.offset + distance);
}

}  // namespace

void delete_index_item(Page page, OffsetNumber offset) {
    page.require_sound_bounds();
    const LinePointer item = stored_item(page, offset);
    const std::size_t next = PageView::line_pointer_position(offset + 1);
    std::memmove(page.data() + next - line_pointer_size, page.data() + next, page.lower() - next);
    page.set_lower(page.lower() - line_pointer_size);
    resize_item(page, item, 0);
}

void delete_index_items(Page page, PackedArray<OffsetNumber> offsets, PgVersion version) {
    // For so few the server does not repack the page, and so the items keep their physical order.
    constexpr std::size_t most_deleted_singly = 2;
    if (offsets.size() <= most_deleted_singly) {
        for (std::size_t left = offsets.size(); left > 0; --left) {
            delete_index_item(page, offsets[left - 1]);
        }
        return;
    }

    page.require_sound_bounds();
    const OffsetNumber count = page.item_count();
    std::size_t deleted = 0;
    for (OffsetNumber offset = 1; offset <= count; ++offset) {
        const LinePointer item = stored_item(page, offset);
        if (deleted < offsets.size() && offsets[deleted] == offset) {
            ++deleted;
        } else {
            page.set(PageView::line_pointer_position(offset - deleted), item.pack());
        }
    }
    if (deleted != offsets.size()) {
        throw DataError("cannot delete item {}: it is out of order or beyond the page's {} items",
                        offsets[deleted], count);
    }
    page.set_lower(PageView::line_pointer_position(count - deleted + 1));
    compact_items(page, version);
}

void delete_index_item_in_place(Page page, OffsetNumber offset) {
    page.require_sound_bounds();
    const LinePointer item = stored_item(page, offset);
    if (offset == page.item_count()) {
        page.set_lower(page.lower() - line_pointer_size);
    } else {
        page.set_line_pointer(offset, {});
    }
    resize_item(page, item, 0);
}

void overwrite_index_item(Page page, OffsetNumber offset, Bytes content) {
    page.require_sound_bounds();
    LinePointer item = stored_item(page, offset);
    if (max_align(content.size()) > max_align(item.length) + page.hole_size()) {
        throw DataError("no room to grow item {} from {} to {} bytes", offset, item.length,
                        content.size());
    }
    item.offset = resize_item(page, item, max_align(content.size()));
    item.length = static_cast<std::uint16_t>(content.size());
    page.set_line_pointer(offset, item);
    page.write(item.offset, content);
}

}  // namespace walkit
