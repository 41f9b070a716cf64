#include "heapfile/heap/visibility_map.h"

namespace walkit {

void truncate_visibility_map(ForkPages& map, std::uint32_t heap_blocks) {
    const BlockNumber first_cut{heap_blocks};
    const BlockNumber map_block = visibility_map_block(first_cut);
    if (!map.exists() || raw(map_block) >= map.block_count()) {
        return;
    }
    if (heap_blocks % heap_blocks_per_visibility_page == 0) {
        map.truncate(raw(map_block));
        return;
    }
    PageBuffer buffer;
    const Page page = buffer.page();
    map.read(map_block, page);
    if (page.is_new()) {
        page.init();
    }
    const auto at = VisibilityPosition::of(first_cut);
    page.data()[at.byte] &= static_cast<Byte>((1U << at.shift) - 1);
    std::memset(page.data() + at.byte + 1, 0, page_size - at.byte - 1);
    map.write(map_block, page);
    map.truncate(raw(map_block) + 1);
}

}  // namespace walkit
