// Runs of sorted tuples, and their merging.
#pragma once

#include <deque>

#include "heapfile/index/sort/sort_space.h"

namespace walkit {

class SortedRun {
public:
    /// The entries come after all that the run has. `buffer` is for the function's own use.
    void extend(SortSpace& space, std::span<const SortEntry> entries, ByteVector& buffer);

private:
    friend class RunMerge;

    struct Block {
        std::shared_ptr<const SortSpace::Extent> extent;
        std::uint32_t offset = 0;
        std::uint16_t size = 0;
        std::uint16_t last_tuple = 0;
    };

    std::vector<Block> blocks_;
};

/// Cuts runs into slices, such that all tuples of one slice come before all of the next. Sorting
/// each slice completes the merge, in the processor's cache and on any number of threads.
class RunMerge {
public:
    RunMerge(const SortSpace& space, const BtreeKey& key, std::vector<SortedRun> runs);

    /// Replaces `slice` with tuples that lie back to back. False at the end.
    bool next_slice(ByteVector& slice);

private:
    struct Reading {
        SortedRun run;
        std::size_t next_block = 0;
        ByteVector buffer;
        Bytes rest;  ///< Of the block at hand.
        Bytes last;
    };

    static bool load_block(Reading& reading);
    void take_up_to(Bytes limit, Reading& reading, ByteVector& slice);

    const BtreeKey& key_;
    std::size_t slice_size_;
    std::deque<Reading> readings_;
    /// Those with tuples left, as a heap with the block that ends first on top.
    std::vector<Reading*> open_;
    std::vector<const Byte*> starts_;
};

}  // namespace walkit
