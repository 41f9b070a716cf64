// The plan was made by another core, and most pages are in no processor cache, so redo would spend
// its time waiting for memory. This asks for what a group of effects will need, a step at a time
// for the whole group, so that the waits overlap. Nothing but speed depends on it.
#pragma once

#include <algorithm>

#include "libwal/redo/backlog.h"

namespace walkit {

class Lookahead {
public:
    explicit Lookahead(std::span<const PageEffect> effects) : later_(effects) {
        for (const PageEffect& effect : effects.first(std::min(effects.size(), group_size))) {
            __builtin_prefetch(effect.ref);
        }
    }

    /// Moves on to the next group and returns its size: 0 after the last.
    std::size_t start_group(const PageCache& cache, const Backlog& backlog) {
        group_ = later_.first(std::min(later_.size(), group_size));
        later_ = later_.subspan(group_.size());
        find_frames(cache, backlog, list_page_changes());
        for (const PageEffect& effect : group_) {
            __builtin_prefetch(effect.ref->data.data());
            __builtin_prefetch(effect.record->main_data.data());
        }
        for (std::size_t index = 0; index < lead; ++index) {
            prefetch_footprint(index);
        }
        return group_.size();
    }

    /// Before each effect of the group. Returns the frame that its page is probably in, given that
    /// of the effect before.
    PageCache::FrameIndex step(std::size_t index, PageCache::FrameIndex before) const {
        if (index < later_.size()) {
            __builtin_prefetch(later_[index].ref);
        }
        prefetch_long_data(index + 2);
        prefetch_footprint(index + lead);
        prefetch_items(index + lead / 2);
        return frames_[index] != PageCache::none ? frames_[index] : before;
    }

private:
    static constexpr std::size_t group_size = 128;
    /// How many effects ahead a page's body is asked for.
    static constexpr std::size_t lead = 8;

    /// The effects that name another page than the one before them.
    std::span<const std::uint8_t> list_page_changes() {
        std::size_t count = 0;
        std::uint64_t last_key = UINT64_MAX;
        for (std::size_t index = 0; index < group_.size(); ++index) {
            const BlockRef& ref = *group_[index].ref;
            const auto key = std::uint64_t{raw(ref.locator.relation)} << 32 | raw(ref.block);
            page_changes_[count] = static_cast<std::uint8_t>(index);
            count += std::exchange(last_key, key) != key ? 1 : 0;
            prefetch(*group_[index].record);
        }
        return std::span(page_changes_).first(count);
    }

    void find_frames(const PageCache& cache, const Backlog& backlog,
                     std::span<const std::uint8_t> places) {
        std::fill_n(pages_.begin(), group_.size() + lead, nullptr);
        std::fill_n(frames_.begin(), group_.size(), PageCache::none);
        std::array<const PageCache::FrameIndex*, group_size> buckets;
        for (const std::size_t index : places) {
            buckets[index] = &cache.bucket(group_[index].ref->page_id());
            __builtin_prefetch(buckets[index]);
        }
        for (const std::size_t index : places) {
            if (*buckets[index] != PageCache::none) {
                prefetch(cache[*buckets[index]]);
            }
        }
        for (const std::size_t index : places) {
            frames_[index] = cache.find(group_[index].ref->page_id());
            if (frames_[index] != PageCache::none &&
                cache[frames_[index]].busy_until >= group_[index].record->lsn) {
                pages_[index] = cache[frames_[index]].bytes;
                __builtin_prefetch(pages_[index]);
            } else {
                backlog.prefetch_slot(*group_[index].ref);
            }
        }
    }

    [[gnu::always_inline]] void prefetch_long_data(std::size_t index) const {
        const Bytes data = index < group_.size() ? group_[index].ref->data : Bytes();
        for (std::size_t at = cache_line; at < data.size(); at += cache_line) {
            __builtin_prefetch(&data[at]);
        }
    }

    [[gnu::always_inline]] void prefetch_footprint(std::size_t index) const {
        const Byte* const bytes = pages_[index];
        if (bytes == nullptr) {
            return;
        }
        const std::size_t lower = PageView(bytes).lower() % page_size;
        const std::size_t upper = (PageView(bytes).upper() - 8) % page_size;
        __builtin_prefetch(bytes + lower);
        __builtin_prefetch(bytes + upper);
        if (group_[index].gate.footprint != Footprint::hole_edges) {
            for (std::size_t at = cache_line; at < lower; at += cache_line) {
                __builtin_prefetch(bytes + at);
            }
        }
    }

    /// Comes after prefetch_footprint, because it reads line pointers.
    [[gnu::always_inline]] void prefetch_items(std::size_t index) const {
        const Byte* const bytes = pages_[index];
        if (bytes == nullptr || group_[index].gate.footprint != Footprint::later_items) {
            return;
        }
        const auto pointer_at = [&](std::uint8_t item) {
            return LinePointer::unpack(
                load<std::uint32_t>(bytes + PageView::line_pointer_position(item)));
        };
        LinePointer first = pointer_at(group_[index].gate.first_item);
        if (first.state == ItemState::redirect) {
            first = pointer_at(static_cast<std::uint8_t>(first.offset));
        }
        const std::size_t end = first.has_storage() ? first.offset + first.length : page_size;
        for (std::size_t at = PageView(bytes).upper(); at < std::min(end, page_size);
             at += cache_line) {
            __builtin_prefetch(bytes + at, 0, 2);  // Not into the smallest cache.
        }
    }

    std::span<const PageEffect> group_;
    std::span<const PageEffect> later_;
    std::array<std::uint8_t, group_size> page_changes_;
    std::array<PageCache::FrameIndex, group_size> frames_;
    /// Null where the page is not busy, or is that of the effect before.
    std::array<const Byte*, group_size + lead> pages_;
};

}  // namespace walkit
