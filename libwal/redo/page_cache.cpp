#include "libwal/redo/page_cache.h"

#include <sys/mman.h>

#include <algorithm>

namespace walkit {
namespace {

constexpr std::size_t huge_page_size = 2 << 20;
/// At a stride of exactly 8 kB, all page headers would compete for the same few cache sets.
constexpr std::size_t frame_stride = page_size + 64;
constexpr std::size_t frames_per_huge_page = huge_page_size / frame_stride;
constexpr std::size_t first_slab_frames = 32;

}  // namespace

PageCache::PageCache(RelationFiles& files, std::size_t capacity)
    : files_(&files), capacity_(capacity) {
    rehash();
}

/// The first slab is small, for lanes with little to do. Later ones are huge pages, because the
/// first touch of ordinary ones costs more than the redo that fills them.
void PageCache::grow() {
    const std::size_t count = std::min(frames_.empty() ? first_slab_frames : frames_per_huge_page,
                                       capacity_ - frames_.size());
    const bool huge = count == frames_per_huge_page;
    auto* const bytes = static_cast<Byte*>(huge ? std::aligned_alloc(huge_page_size, huge_page_size)
                                                : std::aligned_alloc(64, count * frame_stride));
    if (bytes == nullptr) {
        capacity_ = frames_.size();  // Carry on with what there is.
        if (frames_.empty()) {
            throw std::bad_alloc();
        }
        return;
    }
    slabs_.emplace_back(bytes, std::free);
    if (huge) {
        ::madvise(bytes, huge_page_size, MADV_HUGEPAGE);
    }
    for (std::size_t index = 0; index < count; ++index) {
        frames_.push_back({.bytes = bytes + index * frame_stride});
    }
    for (std::size_t index = 1; index <= count; ++index) {
        free_frames_.push_back(static_cast<FrameIndex>(frames_.size() - index));
    }
    if (2 * frames_.size() > buckets_.size()) {
        rehash();
    }
}

void PageCache::rehash() {
    buckets_.assign(std::bit_ceil(4 * std::max(frames_.size(), first_slab_frames)), none);
    bucket_shift_ = 64 - std::countr_zero(buckets_.size());
    for (Frame& frame : frames_) {
        if (frame.in_use) {
            frame.next_in_bucket = std::exchange(buckets_[bucket_of(frame.id)], index_of(frame));
        }
    }
}

std::size_t PageCache::reserve(std::size_t count) {
    while (free_frames_.size() < count && frames_.size() < capacity_) {
        grow();
    }
    if (loans_.size() == frames_.size()) {
        throw std::bad_alloc();
    }
    count = std::min(count, (frames_.size() - loans_.size() + 1) / 2);
    while (free_frames_.size() < count) {
        evict_least_used();
    }
    return count;
}

PageCache::FrameIndex PageCache::take_free_frame() {
    if (free_frames_.empty()) {
        reserve(1);
    }
    const FrameIndex index = free_frames_.back();
    free_frames_.pop_back();
    return index;
}

Byte* PageCache::lend() {
    return frames_[loans_.emplace_back(take_free_frame())].bytes;
}

void PageCache::recall_loans() {
    free_frames_.insert(free_frames_.end(), loans_.begin(), loans_.end());
    loans_.clear();
}

PageCache::Frame& PageCache::add(const PageId& id) {
    const FrameIndex index = take_free_frame();
    FrameIndex& first = first_in_relation_.try_emplace(id.locator, none).first->second;
    if (first != none) {
        frames_[first].previous_in_relation = index;
    }
    Frame& frame = frames_[index];
    frame = {.id = id,
             .in_use = true,
             .bytes = frame.bytes,
             .next_in_bucket = std::exchange(buckets_[bucket_of(id)], index),
             .previous_in_relation = none,
             .next_in_relation = std::exchange(first, index)};
    return frame;
}

void PageCache::discard(Frame& frame) {
    const FrameIndex index = index_of(frame);
    FrameIndex* link = &buckets_[bucket_of(frame.id)];
    while (*link != index) {
        link = &frames_[*link].next_in_bucket;
    }
    *link = frame.next_in_bucket;

    if (frame.next_in_relation != none) {
        frames_[frame.next_in_relation].previous_in_relation = frame.previous_in_relation;
    }
    if (frame.previous_in_relation != none) {
        frames_[frame.previous_in_relation].next_in_relation = frame.next_in_relation;
    } else if (frame.next_in_relation != none) {
        first_in_relation_[frame.id.locator] = frame.next_in_relation;
    } else {
        first_in_relation_.erase(frame.id.locator);
    }
    frame = {.bytes = frame.bytes};
    free_frames_.push_back(index);
}

/// A clock sweep that frees many frames at once, so that their writes can be merged.
void PageCache::evict_least_used() {
    const std::size_t pages = frames_.size() - loans_.size() - free_frames_.size();
    const std::size_t wanted = std::clamp<std::size_t>(pages / 8, 1, 128);
    chosen_.clear();
    while (chosen_.size() < wanted) {
        clock_hand_ = (clock_hand_ + 1) % frames_.size();
        Frame& frame = frames_[clock_hand_];
        if (frame.in_use && !std::exchange(frame.recently_used, false)) {
            chosen_.push_back(index_of(frame));
            frame.recently_used = true;  // So that the hand's next round does not choose it too.
        }
    }
    write_chosen();
    discard_chosen();
}

void PageCache::mark_filled_once(Frame& frame) {
    frame.filled_once = true;
    filled_once_.push_back(index_of(frame));
}

void PageCache::evict_filled(Lsn before) {
    chosen_.clear();
    std::erase_if(filled_once_, [&](FrameIndex index) {
        Frame& frame = frames_[index];
        if (frame.filled_once && frame.page().lsn() < before) {
            frame.filled_once = false;
            chosen_.push_back(index);
        }
        return !frame.filled_once;
    });
    write_chosen();
    discard_chosen();
}

void PageCache::write_all() {
    chosen_.clear();
    for (const Frame& frame : frames_) {
        if (frame.dirty) {
            chosen_.push_back(index_of(frame));
        }
    }
    write_chosen();
}

void PageCache::choose_relation(const Locator& locator) {
    chosen_.clear();
    if (const auto found = first_in_relation_.find(locator); found != first_in_relation_.end()) {
        for (FrameIndex index = found->second; index != none;
             index = frames_[index].next_in_relation) {
            chosen_.push_back(index);
        }
    }
}

void PageCache::evict_relation(const Locator& locator) {
    choose_relation(locator);
    write_chosen();
    discard_chosen();
}

void PageCache::discard_relation(const Locator& locator) {
    choose_relation(locator);
    discard_chosen();
}

void PageCache::write_chosen() {
    std::sort(chosen_.begin(), chosen_.end(), [&](FrameIndex left, FrameIndex right) {
        return frames_[left].id < frames_[right].id;
    });
    std::vector<Page> run;
    PageId first;
    const auto write_run = [&] {
        if (!run.empty()) {
            files_->use(first.locator, first.fork)->write_scattered(first.block, run);
            run.clear();
        }
    };
    for (const FrameIndex index : chosen_) {
        Frame& frame = frames_[index];
        if (!std::exchange(frame.dirty, false)) {
            continue;
        }
        if (run.empty() ||
            frame.id != PageId{first.locator, first.fork,
                               first.block + static_cast<std::uint32_t>(run.size())}) {
            write_run();
            first = frame.id;
        }
        run.push_back(frame.page());
    }
    write_run();
}

void PageCache::discard_chosen() {
    // In reverse, so that frames are handed out again in the order of their blocks.
    std::ranges::reverse(chosen_);
    for (const FrameIndex index : chosen_) {
        if (frames_[index].in_use) {
            discard(frames_[index]);
        }
    }
}

}  // namespace walkit
