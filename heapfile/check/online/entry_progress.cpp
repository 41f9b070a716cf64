#include "heapfile/check/online/entry_progress.h"

#include <algorithm>
#include <utility>

namespace walkit {

void EntryProgress::start_pass(std::uint32_t heap_blocks) {
    if (!std::exchange(has_started_, true) || heap_blocks < is_open_.size()) {
        is_open_.resize(heap_blocks, true);
    }
    suspects_.erase(first_suspect_from(BlockNumber{heap_blocks}), suspects_.end());
    confirmed_blocks_.clear();
}

void EntryProgress::close(BlockNumber block) {
    is_open_[raw(block)] = false;
    suspects_.erase(first_suspect_from(block), first_suspect_from(block + 1));
}

std::vector<EntryFault> EntryProgress::confirm(const std::vector<bool>& searched,
                                               std::vector<EntryFault> faults) {
    std::vector<Suspect> remaining;
    std::erase_if(faults, [&](const EntryFault& fault) {
        const Suspect suspect(fault.row, fault.wrong_entry.has_value());
        const bool recurs = suspects_.contains(suspect);
        // Where a block has suspects, the earlier search has proved its other rows right.
        if (recurs ||
            first_suspect_from(fault.row.block) == first_suspect_from(fault.row.block + 1)) {
            remaining.push_back(suspect);
        }
        return !recurs;
    });
    for (std::uint32_t block = 0; block < is_open_.size(); ++block) {
        if (searched[block]) {
            close(BlockNumber{block});
        }
    }
    for (const Suspect& suspect : remaining) {
        suspects_.insert(suspect);
        is_open_[raw(suspect.first.block)] = true;
    }
    for (const EntryFault& fault : faults) {
        confirmed_blocks_.insert(fault.row.block);
    }
    return faults;
}

bool EntryProgress::is_finished() const {
    return static_cast<std::size_t>(std::count(is_open_.begin(), is_open_.end(), true)) ==
           confirmed_blocks_.size();
}

}  // namespace walkit
