// The struct that an index method keeps at the end of each page, and the one on its metapage.
#pragma once

#include "heapfile/page/page.h"

namespace walkit {

template <Plain Special>
Special special_area(PageView page) {
    return page.get<Special>(page.special());
}

template <Plain Special>
void set_special_area(Page page, const Special& special) {
    page.set(page.special(), special);
}

/// `edit_special_area<BtreeSpecial>(page, [](auto& special) { special.next = ...; })`.
template <Plain Special, class Edit>
void edit_special_area(Page page, Edit edit) {
    auto special = special_area<Special>(page);
    edit(special);
    set_special_area(page, special);
}

template <Plain Special>
void set_special_flags(Page page, std::uint16_t mask, bool on) {
    edit_special_area<Special>(page, [&](Special& special) {
        special.flags =
            static_cast<std::uint16_t>(on ? special.flags | mask : special.flags & ~mask);
    });
}

template <Plain Special>
void init_index_page(Page page, const Special& special) {
    page.init(sizeof special);
    set_special_area(page, special);
}

template <Plain Meta>
Meta metapage_data(PageView page) {
    return page.get<Meta>(page_header_size);
}

/// Also moves pd_lower past the data, which keeps it out of the hole of a page image. Deleted
/// B-tree and GiST pages store their xid in the same way.
template <Plain Meta>
void set_metapage_data(Page page, const Meta& meta) {
    page.set(page_header_size, meta);
    page.set_lower(page_header_size + sizeof meta);
}

}  // namespace walkit
