// The visibility map: two bits for each heap block, filling its pages after the header.
// Functions on a page take the map page that covers the heap block.
#pragma once

#include "heapfile/page/fork_pages.h"

namespace walkit {

namespace visibility_bit {
inline constexpr std::uint8_t all_visible = 0x01;
inline constexpr std::uint8_t all_frozen = 0x02;
inline constexpr std::uint8_t both = all_visible | all_frozen;
}  // namespace visibility_bit

inline constexpr std::uint32_t heap_blocks_per_visibility_page = (page_size - page_header_size) * 4;

constexpr BlockNumber visibility_map_block(BlockNumber heap_block) {
    return BlockNumber{raw(heap_block) / heap_blocks_per_visibility_page};
}

/// Where on its map page a heap block's bits are.
struct VisibilityPosition {
    std::size_t byte;
    unsigned shift;

    static constexpr VisibilityPosition of(BlockNumber heap_block) {
        const std::uint32_t index = raw(heap_block) % heap_blocks_per_visibility_page;
        return {page_header_size + index / 4, index % 4 * 2};
    }
};

inline std::uint8_t visibility_bits(PageView map, BlockNumber heap_block) {
    const auto at = VisibilityPosition::of(heap_block);
    return map.data()[at.byte] >> at.shift & visibility_bit::both;
}

/// Adds the bits. Returns whether the old ones differed from `bits`, which is when the server
/// stamps and writes the page, even if adding changed nothing.
inline bool set_visibility_bits(Page map, BlockNumber heap_block, std::uint8_t bits) {
    const bool differed = visibility_bits(map, heap_block) != bits;
    const auto at = VisibilityPosition::of(heap_block);
    map.data()[at.byte] |= static_cast<Byte>(bits << at.shift);
    return differed;
}

/// Returns whether any of the bits was set.
inline bool clear_visibility_bits(Page map, BlockNumber heap_block, std::uint8_t bits) {
    const bool was_set = (visibility_bits(map, heap_block) & bits) != 0;
    const auto at = VisibilityPosition::of(heap_block);
    map.data()[at.byte] &= static_cast<Byte>(~(bits << at.shift));
    return was_set;
}

/// Forgets all heap blocks from `heap_blocks` on. A missing or shorter map is left alone.
void truncate_visibility_map(ForkPages& map, std::uint32_t heap_blocks);

}  // namespace walkit
