#include "heapfile/index/page_kind.h"

#include "heapfile/index/brin_page.h"
#include "heapfile/index/btree_page.h"
#include "heapfile/index/gin_page.h"
#include "heapfile/index/gist_page.h"
#include "heapfile/index/hash_page.h"
#include "heapfile/index/spgist_page.h"

namespace walkit {
namespace {

// The methods keep their last two bytes apart, so that tools like this one can tell them.
std::uint16_t last_two_bytes(PageView page) {
    return page.get<std::uint16_t>(page_size - 2);
}

PageKind kind_with_short_special(PageView page) {
    constexpr std::uint64_t sequence_special = 0x1717;
    constexpr std::uint16_t all_gin_flags = 0xFF;
    const std::uint16_t id = last_two_bytes(page);
    if (page.get<std::uint64_t>(page.special()) == sequence_special) {
        // An inner GIN entry page whose right sibling is block 0x1717 ends the same way, but the
        // split that gave it a sibling left it more than the one item of a sequence.
        return page.item_count() <= 1 ? PageKind::sequence : PageKind::gin;
    }
    if (id == spgist_page_id) {
        return PageKind::spgist;
    }
    if (id >= raw(BrinPageType::meta) && id <= raw(BrinPageType::regular)) {
        return PageKind::brin;
    }
    return id <= all_gin_flags ? PageKind::gin : PageKind::unknown;
}

PageKind kind_with_long_special(PageView page) {
    const std::uint16_t id = last_two_bytes(page);
    if (id == hash_page_id) {
        return PageKind::hash;
    }
    if (id == gist_page_id) {
        return PageKind::gist;
    }
    return id <= btree_max_cycle_id ? PageKind::btree : PageKind::unknown;
}

template <class Special>
bool has_none_of(PageView page, int flags) {
    return (special_area<Special>(page).flags & flags) == 0;
}

}  // namespace

PageKind page_kind(PageView page) {
    if (page.is_new()) {
        return PageKind::uninitialised;
    }
    if (!page.has_sound_bounds()) {
        return PageKind::unknown;
    }
    switch (page_size - page.special()) {
        case 0:
            return PageKind::heap;
        case 8:
            return kind_with_short_special(page);
        case 16:
            return kind_with_long_special(page);
        default:
            return PageKind::unknown;
    }
}

std::string_view page_kind_name(PageKind kind) {
    constexpr std::array<std::string_view, 10> names{
        "uninitialised", "heap", "sequence", "B-tree", "hash",
        "GIN",           "GiST", "SP-GiST",  "BRIN",   "unknown"};
    return names[raw(kind)];
}

bool has_line_pointers(PageView page, PageKind kind) {
    switch (kind) {
        case PageKind::heap:
        case PageKind::sequence:
            return true;
        case PageKind::btree:
            return has_none_of<BtreeSpecial>(page, btree_flag::meta | btree_flag::has_full_xid);
        case PageKind::hash:
            return has_none_of<HashSpecial>(page, hash_flag::meta | hash_flag::bitmap);
        case PageKind::gin:
            return has_none_of<GinSpecial>(page, gin_flag::meta | gin_flag::data);
        case PageKind::gist:
            return has_none_of<GistSpecial>(page, gist_flag::deleted);
        case PageKind::spgist:
            return has_none_of<SpgistSpecial>(page, spgist_flag::meta);
        case PageKind::brin:
            return special_area<BrinSpecial>(page).type == BrinPageType::regular;
        case PageKind::uninitialised:
        case PageKind::unknown:
            break;
    }
    return false;
}

}  // namespace walkit
