// The fields of rows and of a table's two maps. Each function starts where its list stands.
#pragma once

#include "heapfile/inspect/page_fields.h"

namespace walkit {

/// Adds the columns of `row`, whose data is a copy of the bytes that the list stands at, or those
/// bytes themselves. Adds nothing unless they can all be made out.
void describe_columns(TupleView row, std::span<const ColumnRow> columns, FieldList& list);

void describe_row(Bytes row, std::span<const ColumnRow> columns, FieldList& list);
void describe_sequence_row(Bytes row, FieldList& list);

/// Whether the hint bits of two copies of a row say that one transaction both committed and did
/// not. Then only one of them is visible.
bool hints_contradict(Bytes left, Bytes right);

/// The page's slots from `first_slot` to before `end_slot`.
void describe_visibility_map(BlockNumber map_block, std::uint32_t first_slot,
                             std::uint32_t end_slot, FieldList& list);
void describe_free_space_map(FieldList& list);

/// Whether one sequence page shows what was logged, and the other the values still in reserve.
bool differ_by_reserve(PageView left, PageView right, std::optional<std::int64_t> step);

}  // namespace walkit
