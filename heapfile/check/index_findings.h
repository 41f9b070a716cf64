// Turns what the index checks saw into findings: one for each cause, on the relation at fault.
#pragma once

#include "heapfile/check/index_check.h"
#include "heapfile/check/lost_pages.h"
#include "heapfile/check/table_check.h"

namespace walkit {

/// What speaks of pages that the table has lost is returned instead. `was_table_longer` is what
/// was_longer says.
IndexEvidence report_index_verdicts(std::span<const IndexVerdict> verdicts,
                                    const CheckedTable& part,
                                    std::span<const IndexDefinition> definitions,
                                    bool was_table_longer,
                                    const std::function<HitRows()>& hit_rows);

}  // namespace walkit
