// What an index entry would find at each address of a heap.
#pragma once

#include <atomic>
#include <memory>

#include "heapfile/page/page.h"

namespace walkit {

enum class ItemMark : std::uint8_t {
    nothing,   ///< Unused, past the page's items, or in the middle of a HOT chain.
    not_live,  ///< Also a row that could not be read.
    live,
    unseen,  ///< On a page that was not noted.
    past_heap,
};

/// Four bytes for a page whose items are all live; for others, two bits an item besides.
class ItemMarks {
public:
    ItemMarks(std::uint32_t blocks, std::size_t memory);

    /// Threads may note different pages at once. False if there is no memory left for it.
    bool note_page(BlockNumber block, std::span<const ItemMark> items);

    ItemMark at(ItemPointer address) const {
        if (raw(address.block) >= pages_.size()) [[unlikely]] {
            return ItemMark::past_heap;
        }
        const std::uint32_t page = pages_[raw(address.block)];
        const std::uint32_t index = address.offset - 1U;
        if (page < first_detailed) {
            if (page == unseen_page) [[unlikely]] {
                return ItemMark::unseen;
            }
            return index < page - 1 ? ItemMark::live : ItemMark::nothing;
        }
        const std::uint16_t* const detail = &details_[page - first_detailed];
        return index < detail[0]
                   ? static_cast<ItemMark>(
                         detail[1 + index / marks_per_word] >> (index % marks_per_word * 2) & 3)
                   : ItemMark::nothing;
    }

    std::uint32_t block_count() const { return static_cast<std::uint32_t>(pages_.size()); }

private:
    static constexpr std::uint32_t unseen_page = 0;
    static constexpr std::uint32_t first_detailed = 1024;
    static constexpr std::size_t marks_per_word = 8;

    /// One more than the number of items if all are live; otherwise where the details are.
    std::vector<std::uint32_t> pages_;
    std::size_t capacity_;
    /// For each such page the number of items, then their marks. Untouched until it is needed.
    std::unique_ptr<std::uint16_t[]> details_;
    std::atomic<std::size_t> used_ = 0;
};

}  // namespace walkit
