#include "heapfile/page/page.h"

#include "heapfile/base/error.h"

namespace walkit {

void PageView::throw_outside_page(std::size_t at, std::size_t length) {
    throw DataError("{} bytes at offset {} do not fit in a page", length, at);
}

void PageView::throw_unsound_bounds() const {
    throw DataError("broken page header: lower {}, upper {}, special {}", lower(), upper(),
                    special());
}

void PageView::throw_no_item(OffsetNumber offset) const {
    throw DataError("no item {}: the page has {}", offset, item_count());
}

void Page::init(std::size_t special_size) const {
    constexpr std::size_t layout_version = 4;
    zero();
    set_lower(page_header_size);
    set_upper(page_size - max_align(special_size));
    set_short(page_field::special, upper());
    set_short(page_field::size_and_version, page_size | layout_version);
}

}  // namespace walkit
