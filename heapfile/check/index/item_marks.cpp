#include "heapfile/check/index/item_marks.h"

#include <algorithm>

#include "heapfile/heap/heap_page.h"

namespace walkit {

ItemMarks::ItemMarks(std::uint32_t blocks, std::size_t memory)
    : pages_(blocks),
      capacity_(
          std::min({blocks * (2 + max_heap_tuples / marks_per_word), memory / sizeof(std::uint16_t),
                    std::size_t{UINT32_MAX - first_detailed}})),
      details_(std::make_unique_for_overwrite<std::uint16_t[]>(capacity_)) {}

bool ItemMarks::note_page(BlockNumber block, std::span<const ItemMark> items) {
    if (std::ranges::all_of(items, [](ItemMark mark) { return mark == ItemMark::live; })) {
        pages_.at(raw(block)) = static_cast<std::uint32_t>(items.size() + 1);
        return true;
    }
    const std::size_t words = 1 + (items.size() + marks_per_word - 1) / marks_per_word;
    const std::size_t start = used_.fetch_add(words);
    if (start + words > capacity_) {
        return false;
    }
    const std::span<std::uint16_t> detail(&details_[start], words);
    std::ranges::fill(detail, 0);
    detail[0] = static_cast<std::uint16_t>(items.size());
    for (std::size_t index = 0; index < items.size(); ++index) {
        detail[1 + index / marks_per_word] |=
            static_cast<std::uint16_t>(raw(items[index]) << (index % marks_per_word * 2));
    }
    pages_.at(raw(block)) = static_cast<std::uint32_t>(first_detailed + start);
    return true;
}

}  // namespace walkit
