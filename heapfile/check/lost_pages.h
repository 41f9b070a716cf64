// Tells whether a table has lost pages. A page of zeros, or an early end, is nothing wrong by
// itself: an index, a map or pg_class must show that rows were there.
#pragma once

#include "heapfile/check/row_check.h"

namespace walkit {

/// What a table's indexes know of its pages.
struct IndexEvidence {
    /// Whether a sound B-tree of all its rows was compared with the table.
    bool is_complete = false;
    /// Pages of zeros that an index has entries for.
    std::set<BlockNumber> entered_blocks;
    bool has_entries_past_end = false;
};

/// Whether the visibility map or pg_class counts more pages than the table has.
bool was_longer(const CheckSetting& setting, const CheckedRelation& table, TableMarks marks);

/// Adds a finding for each run of lost pages, and one for a lost end.
void find_lost_pages(const CheckSetting& setting, CheckedRelation& table, TableMarks marks,
                     const IndexEvidence& evidence);

}  // namespace walkit
