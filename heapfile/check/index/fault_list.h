// Gathers what many threads find wrong with one index into one fault of each kind.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "heapfile/check/index/item_marks.h"
#include "heapfile/check/index_check.h"
#include "heapfile/index/btree_file.h"

namespace walkit {

/// A place in an index; item 0 stands for the whole page.
using IndexPlace = ItemPointer;

/// What it keeps does not depend on the order in which things are found.
class IndexFaultList {
public:
    static constexpr std::size_t most_rows_named = 10;

    /// With `passes`, a fault on a page that was not copied is left to the next pass.
    explicit IndexFaultList(RelationPasses* passes = nullptr) : passes_(passes) {}

    /// Throws SkippedPage if a running server may have changed the page since this pass's LSN.
    void require_unchanged(BlockNumber block, PageView page, bool has_checksums) const;
    /// Whether a page that leads to others was left to the next pass.
    bool is_partial() const { return is_partial_; }

    /// A page that breaks the index's rules, or with UnreadablePage those of all pages.
    void add_broken(IndexPlace place, const DataError& error);
    /// Two live rows, by the roots of their HOT chains.
    void add_duplicate(IndexPlace place, ItemPointer first, ItemPointer second, std::string key);
    void add(const EntryFault& fault);

    /// Gives the mark, having noted an entry that points at nothing.
    ItemMark follow_entry(const ItemMarks& marks, IndexPlace place, ItemPointer address) {
        const ItemMark mark = marks.at(address);
        if (mark == ItemMark::nothing || mark == ItemMark::past_heap) [[unlikely]] {
            add_stray(mark, place, address);
        }
        return mark;
    }

    /// Without `has_all_rows`, not all ranges of blocks were searched for missing entries.
    std::vector<IndexFault> summarize(std::uint32_t heap_blocks, bool has_all_rows) const;

private:
    struct Tally {
        std::uint64_t count = 0;
        IndexPlace place{BlockNumber::invalid};
        std::string text;  ///< What goes with that place.
        std::set<ItemPointer> rows;
        std::set<BlockNumber> blocks;
    };

    void add_stray(ItemMark mark, IndexPlace place, ItemPointer address);
    bool skips(IndexPlace place) const;
    Tally& count(IndexFault::Kind kind, IndexPlace place, std::string text);

    RelationPasses* passes_;
    std::atomic<bool> is_partial_ = false;
    std::mutex mutex_;
    std::map<IndexFault::Kind, Tally> tallies_;
};

}  // namespace walkit
