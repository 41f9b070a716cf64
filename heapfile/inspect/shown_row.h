// A row's columns as text, for a finding that names the row.
#pragma once

#include "heapfile/inspect/page_fields.h"
#include "heapfile/inspect/report.h"

namespace walkit {

/// The columns of a heap tuple or of a B-tree entry; only those in `wanted`, unless that is empty.
/// Long values are cut. Nothing if the item cannot be cut into its columns.
std::optional<ShownRow> show_row(const PageFields& page, OffsetNumber item,
                                 std::span<const std::string> wanted = {});

}  // namespace walkit
