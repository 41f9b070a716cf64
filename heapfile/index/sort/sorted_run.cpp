#include "heapfile/index/sort/sorted_run.h"

#include <algorithm>

namespace walkit {

void SortedRun::extend(SortSpace& space, std::span<const SortEntry> entries, ByteVector& buffer) {
    constexpr std::size_t look_ahead = 16;
    buffer.resize(std::min<std::size_t>(space.run_size_, 256 << 10));
    for (std::size_t next = 0; next < entries.size();) {
        const std::size_t first_block = blocks_.size();
        std::size_t used = 0;
        while (next < entries.size() && used + sort_block_size <= buffer.size()) {
            Byte* const block = &buffer[used];
            std::size_t size = 0;
            std::size_t last = 0;
            for (; next < entries.size(); ++next) {
                const Byte* const ahead =
                    entries[std::min(next + look_ahead, entries.size() - 1)].start;
                __builtin_prefetch(ahead);
                __builtin_prefetch(ahead + 40);
                const Bytes tuple = entries[next].tuple();
                if (size + tuple.size() > sort_block_size) {
                    break;
                }
                copy_index_tuple(block + size, tuple);
                last = size;
                size += tuple.size();
            }
            blocks_.push_back({nullptr, static_cast<std::uint32_t>(used),
                               static_cast<std::uint16_t>(size), static_cast<std::uint16_t>(last)});
            used += size;
        }
        const auto extent = std::make_shared<SortSpace::Extent>(space, Bytes(buffer).first(used));
        for (Block& block : std::span(blocks_).subspan(first_block)) {
            block.extent = extent;
        }
    }
}

RunMerge::RunMerge(const SortSpace& space, const BtreeKey& key, std::vector<SortedRun> runs)
    : key_(key),
      slice_size_(std::max(runs.size() * sort_block_size,
                           std::min<std::size_t>(space.run_size_, 512 << 10))) {
    for (SortedRun& run : runs) {
        Reading& reading = readings_.emplace_back(Reading{std::move(run)});
        if (load_block(reading)) {
            open_.push_back(&reading);
        }
    }
}

bool RunMerge::load_block(Reading& reading) {
    if (reading.next_block > 0) {
        reading.run.blocks_[reading.next_block - 1].extent.reset();
    }
    if (reading.next_block == reading.run.blocks_.size()) {
        return false;
    }
    const SortedRun::Block& block = reading.run.blocks_[reading.next_block++];
    reading.rest = block.extent->read(block.offset, block.size, reading.buffer);
    reading.last = reading.rest.subspan(block.last_tuple);
    return true;
}

// Whole blocks are taken in the order of their last tuples. The last of those is then the limit
// for what the blocks at hand add.
bool RunMerge::next_slice(ByteVector& slice) {
    const auto ends_later = [&](const Reading* left, const Reading* right) {
        return key_.precedes(right->last, left->last);
    };
    std::make_heap(open_.begin(), open_.end(), ends_later);
    slice.clear();
    std::size_t limit_size = 0;
    while (!open_.empty() && slice.size() < slice_size_) {
        std::pop_heap(open_.begin(), open_.end(), ends_later);
        Reading& reading = *open_.back();
        append(slice, reading.rest);
        limit_size = reading.last.size();
        if (load_block(reading)) {
            std::push_heap(open_.begin(), open_.end(), ends_later);
        } else {
            open_.pop_back();
        }
    }
    const Bytes last_taken = Bytes(slice).last(limit_size);
    const ByteVector limit(last_taken.begin(), last_taken.end());
    for (Reading* reading : open_) {
        take_up_to(limit, *reading, slice);
    }
    return !slice.empty();
}

void RunMerge::take_up_to(Bytes limit, Reading& reading, ByteVector& slice) {
    const auto is_taken = [&](const Byte* start) {
        return key_.precedes(sound_tuple_at(start), limit);
    };
    if (!is_taken(reading.rest.data())) {
        return;
    }
    starts_.clear();
    for (const Byte* at = reading.rest.data(); at != reading.last.data();
         at += sound_tuple_at(at).size()) {
        starts_.push_back(at);
    }
    const auto first_left = std::ranges::partition_point(starts_, is_taken);
    const Byte* const end = first_left == starts_.end() ? reading.last.data() : *first_left;
    const auto size = static_cast<std::size_t>(end - reading.rest.data());
    append(slice, reading.rest.first(size));
    reading.rest = reading.rest.subspan(size);
}

}  // namespace walkit
