// Tells which rows lie behind the differences of two heap pages.
#pragma once

#include "heapfile/cluster/status/outcomes.h"
#include "heapfile/inspect/shown_row.h"

namespace walkit {

/// Adds to the finding the rows that are live on one side only: those at its item, or on the whole
/// page if it has none. It shows `most` of them. The context has the table's columns.
void add_lone_rows(const std::array<PageView, 2>& pages, const PageContext& context,
                   const std::array<RowJudge*, 2>& judges, std::size_t most, Finding& finding);

}  // namespace walkit
