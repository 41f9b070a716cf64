#include "heapfile/heap/free_space_map.h"

namespace walkit {
namespace {

/// The binary tree on one page, stored level by level. Its last level is not full.
class MaximaTree {
public:
    explicit MaximaTree(Page page) : nodes_(page.data() + free_space_nodes_position) {}

    Byte top() const { return nodes_[0]; }

    void set(std::uint32_t slot, Byte value) const {
        std::size_t node = free_space_inner_nodes + slot;
        nodes_[node] = value;
        bool changed = true;
        while (node > 0 && changed) {
            node = (node - 1) / 2;
            changed = renew(node);
        }
        if (value > top()) {  // The inner nodes were wrong, as after a torn write.
            rebuild();
        }
    }

    void clear_from(std::uint32_t slot) const {
        const MutableBytes tail(nodes_ + free_space_inner_nodes + slot, free_space_slots - slot);
        if (!all_zero(tail)) {
            std::memset(tail.data(), 0, tail.size());
            rebuild();
        }
    }

private:
    Byte at(std::size_t node) const { return node < free_space_node_count ? nodes_[node] : 0; }

    bool renew(std::size_t node) const {
        const Byte old = nodes_[node];
        nodes_[node] = std::max(at(2 * node + 1), at(2 * node + 2));
        return nodes_[node] != old;
    }

    void rebuild() const {
        for (std::size_t node = free_space_inner_nodes; node-- > 0;) {
            renew(node);
        }
    }

    Byte* nodes_;
};

/// A page of the map and the heap blocks below it.
struct MapSubtree {
    std::uint64_t block;
    std::uint64_t first_heap_block;
    std::uint64_t heap_blocks_per_slot;

    bool is_leaf() const { return heap_blocks_per_slot == 1; }

    MapSubtree child(std::uint64_t slot) const {
        const std::uint64_t per_slot = heap_blocks_per_slot / free_space_slots;
        const std::uint64_t pages_per_child = per_slot == 1 ? 1 : 1 + free_space_slots;
        return {block + 1 + slot * pages_per_child, first_heap_block + slot * heap_blocks_per_slot,
                per_slot};
    }
};

void clear_search_hint(Page page) {
    page.set(free_space_hint_position, std::int32_t{0});
}

/// Returns the most free space in the subtree. Pages past the end of the map have none.
Byte update_subtree(ForkPages& map, const MapSubtree& tree, std::uint64_t first,
                    std::uint64_t end) {
    if (tree.block >= map.block_count()) {
        return 0;
    }
    const BlockNumber block{static_cast<std::uint32_t>(tree.block)};
    PageBuffer buffer;
    const Page page = buffer.page();
    map.read(block, page);
    if (page.is_new()) {
        page.init();
    }
    bool changed = false;
    for (std::uint32_t slot = 0; !tree.is_leaf() && slot < free_space_slots; ++slot) {
        const MapSubtree child = tree.child(slot);
        if (child.first_heap_block >= end ||
            child.first_heap_block + tree.heap_blocks_per_slot <= first) {
            continue;
        }
        const Byte most = update_subtree(map, child, first, end);
        if (most != free_space_in_slot(page, slot)) {
            MaximaTree(page).set(slot, most);
            changed = true;
        }
    }
    if (changed) {
        clear_search_hint(page);
        map.write(block, page);
    }
    return MaximaTree(page).top();
}

}  // namespace

bool set_free_space_slot(Page page, std::uint32_t slot, std::uint8_t category) {
    if (page.is_new()) {
        if (category == 0) {
            return false;
        }
        page.init();
    }
    const MaximaTree tree(page);
    if (free_space_in_slot(page, slot) == category && category <= tree.top()) {
        return false;
    }
    tree.set(slot, category);
    return true;
}

void update_free_space_parents(ForkPages& map, BlockNumber first, BlockNumber end) {
    if (first < end) {
        const MapSubtree root{0, 0, std::uint64_t{free_space_slots} * free_space_slots};
        update_subtree(map, root, raw(first), raw(end));
    }
}

void truncate_free_space_map(ForkPages& map, std::uint32_t heap_blocks) {
    const FreeSpaceSlot cut = free_space_slot(BlockNumber{heap_blocks});
    if (!map.exists() || raw(cut.block) >= map.block_count()) {
        return;
    }
    if (cut.slot > 0) {
        PageBuffer buffer;
        const Page page = buffer.page();
        map.read(cut.block, page);
        if (page.is_new()) {
            page.init();
        }
        MaximaTree(page).clear_from(cut.slot);
        clear_search_hint(page);
        map.write(cut.block, page);
    }
    map.truncate(raw(cut.block) + (cut.slot > 0 ? 1 : 0));
    update_free_space_parents(map, BlockNumber{heap_blocks}, BlockNumber::invalid);
}

}  // namespace walkit
