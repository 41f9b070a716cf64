// Tells from a page's own bytes what it belongs to.
#pragma once

#include <string_view>

#include "heapfile/page/page.h"

namespace walkit {

enum class PageKind : std::uint8_t {
    uninitialised,
    /// No special area: a heap page, or a page of a visibility or free space map.
    heap,
    sequence,
    btree,
    hash,
    gin,
    gist,
    spgist,
    brin,
    /// A broken header, or an extension's index method such as bloom.
    unknown,
};

PageKind page_kind(PageView page);

/// "B-tree", "SP-GiST", "heap".
std::string_view page_kind_name(PageKind kind);

/// False where the bytes between header and pd_lower are something else: on metapages, bitmaps,
/// range maps, GIN posting pages and most deleted pages.
bool has_line_pointers(PageView page, PageKind kind);

}  // namespace walkit
