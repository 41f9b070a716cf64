// The free space map: one byte for each heap block, in a tree of pages three levels deep, stored
// depth first. Each page holds a search hint and a binary tree of maxima over its slots.
#pragma once

#include <algorithm>

#include "heapfile/heap/heap_page.h"
#include "heapfile/page/fork_pages.h"

namespace walkit {

inline constexpr std::size_t free_space_hint_position = page_header_size;
inline constexpr std::size_t free_space_nodes_position = free_space_hint_position + 4;
inline constexpr std::size_t free_space_node_count = page_size - free_space_nodes_position;
inline constexpr std::size_t free_space_inner_nodes = page_size / 2 - 1;
inline constexpr std::uint32_t free_space_slots = free_space_node_count - free_space_inner_nodes;

/// Steps of 32 bytes, rounded down; the top one promises room for the largest tuple.
constexpr std::uint8_t free_space_category(std::size_t free_bytes) {
    return static_cast<std::uint8_t>(
        free_bytes >= max_heap_tuple_size ? 255 : std::min<std::size_t>(free_bytes / 32, 254));
}

struct FreeSpaceSlot {
    BlockNumber block;  ///< A leaf page of the map.
    std::uint32_t slot;
};

constexpr FreeSpaceSlot free_space_slot(BlockNumber heap_block) {
    const std::uint32_t leaf = raw(heap_block) / free_space_slots;
    // Before a leaf come the root, the earlier leaves, and the middle pages up to its own.
    return {BlockNumber{1 + leaf + leaf / free_space_slots + 1},
            raw(heap_block) % free_space_slots};
}

inline std::uint8_t free_space_in_slot(PageView page, std::uint32_t slot) {
    return page.get<std::uint8_t>(free_space_nodes_position + free_space_inner_nodes + slot);
}

/// Sets a slot and the maxima above it on this page, and returns whether anything changed.
/// A new page is initialised if it changes, and otherwise stays new.
bool set_free_space_slot(Page page, std::uint32_t slot, std::uint8_t category);

/// Brings the upper levels up to date for the heap blocks from `first` to before `end`.
void update_free_space_parents(ForkPages& map, BlockNumber first, BlockNumber end);

/// Forgets all heap blocks from `heap_blocks` on. A missing or shorter map is left alone.
void truncate_free_space_map(ForkPages& map, std::uint32_t heap_blocks);

}  // namespace walkit
