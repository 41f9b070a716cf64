#include "heapfile/heap/heap_page.h"

#include "heapfile/base/error.h"

namespace walkit {
namespace {

void drop_trailing_unused(Page page, OffsetNumber keep) {
    OffsetNumber count = page.item_count();
    while (count > keep && page.line_pointer(count).state == ItemState::unused) {
        --count;
    }
    page.set_lower(page.lower() - (page.item_count() - count) * line_pointer_size);
}

}  // namespace

void throw_not_a_tuple(OffsetNumber offset, ItemState state) {
    constexpr std::array<std::string_view, 4> states{"unused", "normal", "a redirect", "dead"};
    throw DataError("item {} is {}, not a tuple", offset, states[raw(state)]);
}

void throw_too_many_tuples(OffsetNumber offset) {
    throw DataError("cannot add item {}: a heap page holds at most {}", offset, max_heap_tuples);
}

OffsetNumber first_unused_offset(PageView page) {
    const OffsetNumber count = page.item_count();
    for (OffsetNumber offset = 1; offset <= count; ++offset) {
        if (page.line_pointer(offset).state == ItemState::unused) {
            return offset;
        }
    }
    return 0;
}

void defragment_heap_page(Page page, PgVersion version) {
    compact_items(page, version);
    // The bounds are sound now. An unused pointer loses whatever offset and length it still had.
    std::uint32_t unused = 0;
    const std::size_t count = page.item_count();
    Byte* const slots = page.data() + page_header_size;
    for (std::size_t index = 0; index < count; ++index) {
        const auto packed = load<std::uint32_t>(slots + index * line_pointer_size);
        const bool is_unused = (packed & LinePointer::state_bits) == 0;
        store(slots + index * line_pointer_size, is_unused ? 0 : packed);
        unused += is_unused ? 1 : 0;
    }
    if (version >= PgVersion::v15) {
        drop_trailing_unused(page, 0);
    }
    const std::size_t dropped = count - page.item_count();
    page.set_flag(PageFlag::has_free_lines, unused > dropped);
}

void truncate_line_pointers(Page page) {
    page.require_sound_bounds();
    drop_trailing_unused(page, 1);
    page.set_flag(PageFlag::has_free_lines, first_unused_offset(page) != 0);
}

}  // namespace walkit
