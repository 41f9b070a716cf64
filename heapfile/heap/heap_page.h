// A page of heap tuples: its limits, its free space, and the tidying that pruning ends with.
#pragma once

#include "heapfile/heap/tuple.h"
#include "heapfile/page/items.h"

namespace walkit {

inline constexpr std::size_t max_heap_tuples =
    (page_size - page_header_size) / (max_align(tuple_header_size) + line_pointer_size);
inline constexpr std::size_t max_heap_tuple_size =
    page_size - max_align(page_header_size + line_pointer_size);

[[noreturn]] void throw_not_a_tuple(OffsetNumber offset, ItemState state);
[[noreturn]] void throw_too_many_tuples(OffsetNumber offset);

/// Throws DataError unless the offset holds a normal item.
inline TupleView tuple_at(PageView page, OffsetNumber offset) {
    const LinePointer pointer = page.line_pointer(offset);
    if (pointer.state != ItemState::normal) [[unlikely]] {
        throw_not_a_tuple(offset, pointer.state);
    }
    return TupleView(page.slice(pointer.offset, pointer.length));
}

inline Tuple tuple_at(Page page, OffsetNumber offset) {
    const Bytes bytes = tuple_at(PageView(page.data()), offset).bytes();
    return Tuple({page.data() + (bytes.data() - page.data()), bytes.size()});
}

/// Makes room for a tuple at a new or unused offset. The caller writes every byte of it.
inline Tuple reserve_tuple(Page page, OffsetNumber offset, std::size_t length) {
    if (offset > max_heap_tuples) [[unlikely]] {
        throw_too_many_tuples(offset);
    }
    return Tuple(reserve_item(page, offset, length, Placement::overwrite));
}

/// The lowest unused line pointer, or 0.
OffsetNumber first_unused_offset(PageView page);

/// The page's free space, or 0 if it has no line pointer left to give.
inline std::size_t heap_free_space(PageView page) {
    if (page.item_count() >= max_heap_tuples &&
        (!page.has(PageFlag::has_free_lines) || first_unused_offset(page) == 0)) {
        return 0;
    }
    return page.free_space();
}

/// Notes that pruning may pay once `xid` has ended; the oldest such xid is kept.
inline void mark_prunable(Page page, Xid xid) {
    if (page.prune_xid() == Xid::invalid || precedes(xid, page.prune_xid())) {
        page.set_prune_xid(xid);
    }
}

inline void redirect_item(Page page, OffsetNumber from, OffsetNumber to) {
    page.set_line_pointer(from, {to, ItemState::redirect, 0});
}
inline void mark_item_dead(Page page, OffsetNumber offset) {
    page.set_line_pointer(offset, {0, ItemState::dead, 0});
}
inline void mark_item_unused(Page page, OffsetNumber offset) {
    page.set_line_pointer(offset, {});
}

/// Closes the gaps that pruning left and renews the free-lines flag. From release 15 it also
/// drops all unused line pointers at the end.
void defragment_heap_page(Page page, PgVersion version);

/// Drops the unused line pointers at the end, all but the page's first, and renews the free-lines
/// flag. No tuple moves.
void truncate_line_pointers(Page page);

}  // namespace walkit
