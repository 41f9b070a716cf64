// Which rows of a running cluster's table are known to have their entries in one B-tree.
//
// An entry that is seen proves its row right, even on a leaf that is later than the pass. One that
// is not seen proves nothing, because a split may have moved it. Such a row is a suspect, and the
// next pass copies every page of the index that has changed since the check began. An entry that
// has moved lies on one of those, so a row that is at fault in both passes is truly so.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "heapfile/page/page.h"

namespace walkit {

/// A live row that lacks its entry, or has one that it should not.
struct EntryFault {
    ItemPointer row;
    std::optional<ItemPointer> wrong_entry;  ///< Its place in the index.
};

class EntryProgress {
public:
    /// Blocks that the table has gained since the first pass are left out.
    void start_pass(std::uint32_t heap_blocks);

    /// Whether the rows of a heap block are still to be proved right.
    bool is_open(BlockNumber block) const {
        return raw(block) < is_open_.size() && is_open_[raw(block)];
    }
    void close(BlockNumber block);
    /// Takes all that a search found in the blocks that are `searched`, and returns the faults that
    /// an earlier search found too.
    std::vector<EntryFault> confirm(const std::vector<bool>& searched,
                                    std::vector<EntryFault> faults);

    bool has_suspects() const { return !suspects_.empty(); }
    /// Whether each block is either right, or has a fault that this pass has confirmed.
    bool is_finished() const;

private:
    /// A row, and whether its fault is a wrong entry.
    using Suspect = std::pair<ItemPointer, bool>;

    std::set<Suspect>::const_iterator first_suspect_from(BlockNumber block) const {
        return suspects_.lower_bound({{block, 0}, false});
    }

    bool has_started_ = false;
    std::vector<bool> is_open_;
    std::set<Suspect> suspects_;
    std::set<BlockNumber> confirmed_blocks_;
};

}  // namespace walkit
