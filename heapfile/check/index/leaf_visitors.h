// The two things that a walk of a B-tree does with the entries of live rows.
#pragma once

#include "heapfile/catalog/index_definition.h"
#include "heapfile/check/index/btree_walk.h"

namespace walkit {

/// Hashes are summed over ranges of 2^shift heap blocks.
struct BlockRanges {
    BlockRanges(std::uint32_t heap_blocks, std::size_t most_ranges);

    std::size_t range_of(BlockNumber block) const { return raw(block) >> shift; }

    int shift;
    std::size_t count;
};

/// The first walk: sums the hashes, and finds stray entries and duplicates.
class EntrySums final : public LeafVisitor {
public:
    EntrySums(const IndexDefinition& definition, const BtreeKey& key, const ItemMarks& marks,
              BlockRanges ranges, IndexFaultList& faults, std::size_t workers)
        : definition_(definition),
          key_(key),
          marks_(marks),
          ranges_(ranges),
          faults_(faults),
          sums_(workers) {}

    void expect_sections(std::size_t count) override { edges_.assign(count, {}); }
    void visit(std::size_t section, std::size_t worker, BlockNumber block,
               std::span<const LeafEntry> entries) override;
    void visit_changed(std::size_t worker, std::span<const LeafEntry> entries) override;

    /// Looks for duplicates where sections meet.
    void finish();
    std::uint64_t sum(std::size_t range) const;

private:
    struct LiveEntry {
        ByteVector key;  ///< Empty if there is none.
        IndexPlace place;
        ItemPointer row;
    };
    struct Edges {
        LiveEntry first;
        LiveEntry last;
    };

    void note_equal_keys(Bytes key, IndexPlace place, ItemPointer first, ItemPointer second);
    void compare_with(const LiveEntry& earlier, Bytes key, IndexPlace place, ItemPointer row);

    const IndexDefinition& definition_;
    const BtreeKey& key_;
    const ItemMarks& marks_;
    BlockRanges ranges_;
    IndexFaultList& faults_;
    std::vector<std::vector<std::uint64_t>> sums_;  ///< For each worker.
    std::vector<Edges> edges_;
};

/// The second walk, where sums differ: ticks off the entries that certain rows should have.
class EntrySearch final : public LeafVisitor {
public:
    struct WantedEntry {
        ItemPointer row;
        std::uint64_t hash = 0;
        bool is_found = false;
        bool is_on_changed_leaf = false;
    };

    /// `wanted` has all the rows of the heap blocks that are `searched`, in order.
    EntrySearch(const BtreeKey& key, const ItemMarks& marks, const std::vector<bool>& searched,
                std::vector<WantedEntry> wanted)
        : key_(key), marks_(marks), searched_(searched), wanted_(std::move(wanted)) {}

    void expect_sections(std::size_t /*count*/) override {}
    void visit(std::size_t section, std::size_t worker, BlockNumber block,
               std::span<const LeafEntry> entries) override;
    void visit_changed(std::size_t worker, std::span<const LeafEntry> entries) override;

    std::vector<EntryFault> faults();

private:
    WantedEntry* find(ItemPointer row);

    const BtreeKey& key_;
    const ItemMarks& marks_;
    const std::vector<bool>& searched_;
    std::mutex mutex_;
    std::vector<WantedEntry> wanted_;
    std::vector<EntryFault> unwanted_;
};

}  // namespace walkit
