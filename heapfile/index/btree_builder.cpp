#include "heapfile/index/btree_builder.h"

#include <algorithm>
#include <utility>

#include "heapfile/index/btree_order.h"

namespace walkit {
namespace {

constexpr std::size_t inner_fillfactor = 70;
/// A tenth of a page, less a line pointer.
constexpr std::size_t max_built_posting_size = 812;
constexpr std::size_t btree_items_end = page_size - sizeof(BtreeSpecial);
constexpr std::size_t first_data_pointer = PageView::line_pointer_position(btree_high_key + 1);

}  // namespace

void FinishedPages::add(BlockNumber block, PageView page) {
    if (buffers_.size() == blocks_.size()) {
        buffers_.emplace_back();
    }
    buffers_[blocks_.size()].page().copy_from(page);
    blocks_.push_back(block);
}

void FinishedPages::move_tail(std::size_t first, FinishedPages& other) {
    for (std::size_t index = first; index < size(); ++index) {
        other.add(block(index), page(index));
    }
    blocks_.resize(first);
}

void BtreeBuilder::add(Bytes tuple, bool ends_key, FinishedPages& out) {
    if (!deduplicates_ || (ends_key && group_key_size_ == 0)) {
        place(0, tuple, 0, out);
        return;
    }
    if (group_key_size_ != 0) {
        const std::size_t merged_size =
            group_key_size_ + later_addresses_.size() + 2 * ItemPointer::stored_size;
        if (max_align(merged_size) <= max_built_posting_size &&
            key_.has_same_image(Bytes(group_key_).first(group_key_size_), tuple)) {
            append(later_addresses_, tuple.first(ItemPointer::stored_size));
        } else {
            place_group(out);
        }
    }
    if (group_key_size_ == 0) {
        copy_index_tuple(group_key_.data(), tuple);
        group_key_size_ = tuple.size();
    }
    if (ends_key) {
        place_group(out);
    }
}

void BtreeBuilder::place_group(FinishedPages& out) {
    const Bytes first = Bytes(group_key_).first(std::exchange(group_key_size_, 0));
    if (later_addresses_.empty()) {
        place(0, first, 0, out);
        return;
    }
    BtreeLeafBuilder list(first);
    list.add_addresses(first.first(ItemPointer::stored_size));
    list.add_addresses(later_addresses_);
    later_addresses_.clear();
    const Bytes tuple = list.finish();
    place(0, tuple, tuple.size() - first.size(), out);
}

void BtreeBuilder::place(std::size_t level, Bytes item, std::size_t posting_size,
                         FinishedPages& out) {
    if (level == levels_.size()) [[unlikely]] {
        open_level();
    }
    OpenPage& page = *levels_[level];
    const std::size_t room =
        std::max(page.upper - page.lower, line_pointer_size) - line_pointer_size;
    // The last item of a leaf may grow by a heap address when it turns into the high key.
    const std::size_t needed = item.size() + (level == 0 ? max_align(ItemPointer::stored_size) : 0);
    const bool has_two_items = page.lower > first_data_pointer + line_pointer_size;
    if (room < needed || (room + page.last_posting_size < page.reserved && has_two_items))
        [[unlikely]] {
        open_next_page(level, out);
    }
    page.last_posting_size = posting_size;
    put_item(page, item);
}

void BtreeBuilder::open_level() {
    const auto level = static_cast<std::uint32_t>(levels_.size());
    OpenPage& page = *levels_.emplace_back(std::make_unique<OpenPage>());
    page.special = {.level = level, .flags = level == 0 ? btree_flag::leaf : std::uint16_t{0}};
    page.reserved = page_size * (100 - (level == 0 ? fillfactor_ : inner_fillfactor)) / 100;
    append(page.low_key, lowest_pivot(btree_no_page));
    init_index_page(page.buffer.page(), page.special);
    start_page(page, next_block_);
    next_block_ = next_block_ + 1;
}

void BtreeBuilder::start_page(OpenPage& page, BlockNumber block) {
    page.block = block;
    page.lower = first_data_pointer;
    page.upper = btree_items_end;
}

void BtreeBuilder::put_item(OpenPage& page, Bytes item) {
    std::array<Byte, IndexTuple::header_size> keyless{};
    if (page.lower == first_data_pointer && page.special.level > 0) [[unlikely]] {
        keyless = lowest_pivot(IndexTuple(item).address().block);
        item = keyless;
    }
    page.upper -= item.size();
    copy_index_tuple(&page.buffer.bytes[page.upper], item);
    store(&page.buffer.bytes[page.lower],
          LinePointer{static_cast<std::uint16_t>(page.upper), ItemState::normal,
                      static_cast<std::uint16_t>(item.size())}
              .pack());
    page.lower += line_pointer_size;
}

/// The hole is zeroed, as the redo of an image leaves it.
void BtreeBuilder::seal(OpenPage& page) {
    const Page content = page.buffer.page();
    content.set_lower(page.lower);
    content.set_upper(page.upper);
    set_special_area(content, page.special);
    std::memset(content.data() + page.lower, 0, page.upper - page.lower);
}

// The last item moves to the new page, and gives the full one its high key.
void BtreeBuilder::open_next_page(std::size_t level, FinishedPages& out) {
    OpenPage& page = *levels_[level];
    const Page content = page.buffer.page();
    const BlockNumber next = next_block_;
    if (next + 1 == BlockNumber::invalid) {
        throw Error("index \"{}\" has more pages than a relation can hold", key_.index_name);
    }
    next_block_ = next + 1;

    content.set_lower(page.lower);
    const OffsetNumber last = content.item_count();
    const ByteVector moved(content.item(last).begin(), content.item(last).end());
    ByteVector high_key =
        level > 0 ? moved
                  : key_.separator(BtreeLeafTuple::parse(IndexTuple(content.item(last - 1))),
                                   BtreeLeafTuple::parse(IndexTuple(moved)));
    page.lower -= line_pointer_size;
    page.upper = page.upper + moved.size() - high_key.size();
    content.write(page.upper, high_key);
    content.set_line_pointer(btree_high_key,
                             {static_cast<std::uint16_t>(page.upper), ItemState::normal,
                              static_cast<std::uint16_t>(high_key.size())});
    page.special.next = next;
    seal(page);

    set_downlink(page.low_key, page.block);
    place(level + 1, page.low_key, 0, out);
    out.add(page.block, content);

    page.low_key = std::move(high_key);
    page.special.previous = page.block;
    page.special.next = btree_no_page;
    start_page(page, next);
    put_item(page, moved);
}

void BtreeBuilder::finish(FinishedPages& out) {
    if (group_key_size_ != 0) {
        place_group(out);
    }
    BtreeMeta meta{.version = btree_current_version,
                   .heap_tuples = -1,
                   .all_equal_image = key_.all_equal_image};
    for (std::size_t level = 0; level < levels_.size(); ++level) {
        OpenPage& page = *levels_[level];
        if (level + 1 == levels_.size()) {
            page.special.flags |= btree_flag::root;
            meta.root = meta.fast_root = page.block;
            meta.level = meta.fast_level = page.special.level;
        } else {
            set_downlink(page.low_key, page.block);
            place(level + 1, page.low_key, 0, out);
        }
        // The last page of a level has no high key.
        Byte* const pointers = &page.buffer.bytes[page_header_size];
        std::memmove(pointers, pointers + line_pointer_size, page.lower - first_data_pointer);
        page.lower -= line_pointer_size;
        seal(page);
        out.add(page.block, page.buffer.page());
    }
    PageBuffer metapage;
    init_index_page(metapage.page(), BtreeSpecial{.flags = btree_flag::meta});
    set_metapage_data(metapage.page(), meta);
    out.add(btree_no_page, metapage.page());
}

}  // namespace walkit
