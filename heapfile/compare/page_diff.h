// Compares two pages field by field.
#pragma once

#include "heapfile/inspect/page_fields.h"

namespace walkit {

/// The field named when two pages are not of one kind, and so have no others in common.
inline constexpr std::string_view page_kind_field = "page kind";

struct PageDifference {
    OffsetNumber item = 0;
    std::string field;
    std::string a;
    std::string b;
    std::optional<BlockNumber> heap_block;  ///< For bits of the visibility map.
    std::uint8_t map_bits = 0;              ///< Which of them differ.
};

/// "item 3, xmax: 0 / 741".
std::string to_string(const PageDifference& difference);

/// Takes any bytes. With MaskProfile::exact the result is empty only if the pages are equal.
std::vector<PageDifference> compare_pages(PageView a, PageView b, MaskProfile profile,
                                          const PageContext& context);

}  // namespace walkit
