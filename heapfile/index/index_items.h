// Removes and replaces the items of index pages. Each operation leaves exactly the bytes that the
// server's does, stale ones in the hole included, and throws DataError if the page does not suit.
#pragma once

#include "heapfile/base/cursor.h"
#include "heapfile/base/version.h"
#include "heapfile/page/page.h"

namespace walkit {

/// Later items move down by one offset number.
void delete_index_item(Page page, OffsetNumber offset);

/// `offsets` must rise.
void delete_index_items(Page page, PackedArray<OffsetNumber> offsets, PgVersion version);

/// Frees the item's space, but later items keep their offset numbers.
void delete_index_item_in_place(Page page, OffsetNumber offset);

/// The line pointer keeps its state. `content` must not lie on the page.
void overwrite_index_item(Page page, OffsetNumber offset, Bytes content);

}  // namespace walkit
