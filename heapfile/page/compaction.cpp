// Closes the gaps between a page's items. Pruning does so for nearly every transaction.
#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/page/items.h"

namespace walkit {
namespace {

/// Neighbouring items that stay neighbours. No initialisers: an array must cost nothing to declare.
struct ItemMove {
    std::uint16_t from;
    std::uint16_t to;
    std::uint16_t size;
};

bool is_stored(LinePointer pointer) {
    return pointer.state != ItemState::unused && pointer.has_storage();
}

/// Points items at their places in a stack that grows down from the special area, and lists the
/// moves that bring their bytes there. Line pointers are named by their position in the page.
class ItemStack {
public:
    ItemStack(Page page, std::span<ItemMove> room)
        : page_(page), room_(room), upper_(page.upper()), special_(page.special()) {}

    void push(std::size_t position) {
        auto pointer = LinePointer::unpack(load<std::uint32_t>(page_.data() + position));
        if (!is_stored(pointer)) {
            return;
        }
        const std::size_t size = max_align(pointer.length);
        const std::size_t end = pointer.offset + size;
        if (pointer.offset < upper_ || end > special_ || upper_ + size > top_) [[unlikely]] {
            throw DataError("item {} ({} bytes at {}) overlaps another or is outside {} to {}",
                            (position - page_header_size) / line_pointer_size + 1, pointer.length,
                            pointer.offset, upper_, special_);
        }
        if (end != run_source_) {
            end_run();
        }
        run_source_ = pointer.offset;
        top_ -= size;
        pointer.offset = static_cast<std::uint16_t>(top_);
        store(page_.data() + position, pointer.pack());
    }

    /// The same as four pushes, if their items only lengthen the run. Otherwise it does nothing.
    bool try_push_four(std::size_t position) {
        using Four [[gnu::vector_size(16)]] = std::uint32_t;
        constexpr std::uint32_t offset_bits = LinePointer{UINT16_MAX, ItemState::unused, 0}.pack();
        constexpr int length_shift = std::countr_zero(LinePointer{0, ItemState::unused, 1}.pack());
        const auto packed = load<Four>(page_.data() + position);
        const Four none{};
        const Four sizes =
            (packed & LinePointer::state_bits) != 0 ? ((packed >> length_shift) + 7) & ~7U : none;
        Four sums = sizes + __builtin_shufflevector(none, sizes, 3, 4, 5, 6);
        sums += __builtin_shufflevector(none, sums, 2, 3, 4, 5);
        const auto source = static_cast<std::uint32_t>(run_source_);
        const Four misplaced = sizes != 0 ? (packed & offset_bits) + sums - source : none;
        const auto halves = std::bit_cast<std::array<std::uint64_t, 2>>(misplaced);
        const std::size_t total = sums[3];
        if ((halves[0] | halves[1]) != 0 || upper_ + total > std::min(run_source_, top_)) {
            return false;
        }
        const auto distance = static_cast<std::uint32_t>(top_ - run_source_);
        store(page_.data() + position, sizes != 0 ? packed + distance : packed);
        run_source_ -= total;
        top_ -= total;
        return true;
    }

    /// Sets pd_upper.
    std::span<ItemMove> finish() {
        end_run();
        page_.set_upper(top_);
        return room_.first(move_count_);
    }

private:
    void end_run() {
        if (run_source_ != top_) {
            room_[move_count_++] = {static_cast<std::uint16_t>(run_source_),
                                    static_cast<std::uint16_t>(top_),
                                    static_cast<std::uint16_t>(run_end_ - top_)};
        }
        run_end_ = top_;
    }

    Page page_;
    std::span<ItemMove> room_;
    std::size_t move_count_ = 0;
    std::size_t upper_;
    std::size_t special_;
    std::size_t top_ = special_;
    /// The run of neighbours being stacked will lie from top_ to run_end_, and starts at
    /// run_source_ now.
    std::size_t run_end_ = special_;
    std::size_t run_source_ = special_;
};

void push_in_pointer_order(ItemStack& stack, std::size_t end) {
    constexpr std::size_t group_size = 4 * line_pointer_size;
    for (std::size_t group = page_header_size; group < end; group += group_size) {
        if (group + group_size <= end && stack.try_push_four(group)) {
            continue;
        }
        for (std::size_t at = group; at < std::min(group + group_size, end);
             at += line_pointer_size) {
            stack.push(at);
        }
    }
}

void push_in_physical_order(ItemStack& stack, PageView page, std::size_t end) {
    std::array<std::uint32_t, max_line_pointers> room;  // An item's offset, then its position.
    std::size_t count = 0;
    for (std::uint32_t at = page_header_size; at < end; at += line_pointer_size) {
        const auto pointer = LinePointer::unpack(load<std::uint32_t>(page.data() + at));
        room[count] = std::uint32_t{pointer.offset} << 16 | at;
        count += is_stored(pointer) ? 1 : 0;
    }
    const auto items = std::span(room).first(count);
    std::ranges::sort(items, std::greater());
    for (const std::uint32_t item : items) {
        stack.push(item & UINT16_MAX);
    }
}

/// Any move may land on another's source. So the largest is made in place, and the others wait
/// outside the page meanwhile.
void move_items(Page page, std::span<ItemMove> moves) {
    if (moves.empty()) {
        return;
    }
    std::swap(moves.front(), *std::ranges::max_element(moves, {}, &ItemMove::size));
    alignas(64) std::array<Byte, page_size> waiting;
    for (const ItemMove& move : moves.subspan(1)) {
        std::memcpy(&waiting[move.to], page.data() + move.from, move.size);
    }
    std::memmove(page.data() + moves[0].to, page.data() + moves[0].from, moves[0].size);
    for (const ItemMove& move : moves.subspan(1)) {
        std::memcpy(page.data() + move.to, &waiting[move.to], move.size);
    }
}

}  // namespace

void compact_items(Page page, PgVersion version) {
    page.require_sound_bounds();
    const std::size_t end = PageView::line_pointer_position(page.item_count() + 1);
    std::array<ItemMove, max_line_pointers> room;
    ItemStack stack(page, room);
    if (version == PgVersion::v13) {
        push_in_physical_order(stack, page, end);
    } else {
        push_in_pointer_order(stack, end);
    }
    move_items(page, stack.finish());
}

}  // namespace walkit
