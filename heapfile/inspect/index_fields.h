// The fields of the six index methods' pages. `kind` is what page_kind says of the page.
#pragma once

#include "heapfile/inspect/page_fields.h"

namespace walkit {

/// The special area, and whatever else the page holds apart from items.
void describe_index_page(PageView page, PageKind kind, FieldList& list);
/// The list starts at the item.
void describe_index_item(PageView page, PageKind kind, Bytes item,
                         std::span<const ColumnRow> columns, FieldList& list);

/// Whether this is a metapage whose pd_lower is today's, or one that pg_upgrade may have kept and
/// that only one of primary and standby brings up to date.
bool has_metapage_length_of_some_release(PageView page, PageKind kind);
/// Whether scans mark this page's items dead, which they do not log.
bool scans_kill_items(PageView page, PageKind kind);
/// Whether the page is on its way to reuse, and redo wipes what the primary leaves on it.
bool is_freed_index_page(PageView page, PageKind kind);

}  // namespace walkit
