// One heap relation that is being filled: its pages, visibility map and free space map.
#pragma once

#include "libwal/load/write/page_builder.h"

namespace walkit {

/// The pages that one thread has in hand for one relation.
struct PageBatch {
    PagePlan plan;
    BuiltPages built;
};

/// A run goes through plan, build, enter_in_maps and write. The first and the third must see the
/// runs in order; the others may work on several at once.
class HeapWriter {
public:
    HeapWriter(Staging& staging, const Locator& locator, const WritingRules& rules,
               std::size_t fillfactor);

    PagePlanner& planner() { return planner_; }
    void build(PageBatch& run, NewBatch& records);
    /// `records` have been placed.
    void enter_in_maps(const PageBatch& run, const NewBatch& records);
    void write(PageBatch& run, const NewBatch& records);
    /// Writes the last pages of the maps.
    void finish();

    bool is_logged() const { return rules_.logging != RowLogging::none; }
    std::uint64_t map_updates() const { return map_updates_; }
    StagedFork& main_fork() { return heap_; }
    std::uint32_t block_count() const { return block_count_; }
    /// How many more pages the visibility map has as all-frozen.
    std::int64_t added_frozen_pages() const { return added_frozen_pages_; }

private:
    /// A map of which only the page at hand is in memory. Pages come in rising order.
    struct HeldMap {
        PageBuffer buffer;
        StagedFork& fork;
        std::optional<BlockNumber> block;

        Page page(BlockNumber wanted);
        void release();
    };

    PagePlanner start_planner(std::size_t fillfactor);

    HeldMap visibility_map_;
    HeldMap free_space_map_;
    WritingRules rules_;
    StagedFork& heap_;
    PagePlanner planner_;
    std::uint32_t block_count_;
    std::int64_t added_frozen_pages_ = 0;
    std::uint64_t map_updates_ = 0;
};

}  // namespace walkit
