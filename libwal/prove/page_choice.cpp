#include "libwal/prove/page_choice.h"

#include <algorithm>

#include "heapfile/compare/page_diff.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

using PageAction = PageChoice::Action;

/// A map may always be blank, and its LSN does not follow its bits.
PageChoice choose_map_page(const PageRivals& rivals, bool own_is_sound, bool rebuilt_is_sound) {
    if (!own_is_sound) {
        return {rebuilt_is_sound ? PageAction::replace : PageAction::give_up,
                rebuilt_is_sound ? "damaged" : "the backup's copy is damaged too"};
    }
    const bool differs = rivals.fork == Fork::visibility && !rivals.own.is_new() &&
                         rebuilt_is_sound &&
                         !std::ranges::equal(rivals.own.bytes().subspan(page_header_size),
                                             rivals.rebuilt.bytes().subspan(page_header_size));
    return {differs ? PageAction::doubt : PageAction::keep, "wrong"};
}

}  // namespace

PageChoice choose_page(const PageRivals& rivals) {
    const bool own_is_sound = !find_page_fault(rivals.own, rivals.block, rivals.own_has_checksums);
    const bool rebuilt_is_sound =
        !find_page_fault(rivals.rebuilt, rivals.block, rivals.rebuilt_has_checksums);
    if (rivals.fork == Fork::visibility || rivals.fork == Fork::free_space) {
        return choose_map_page(rivals, own_is_sound, rebuilt_is_sound);
    }
    if (rivals.is_lost) {
        // Even if it is damaged: a gap of zeros would hide that rows are missing.
        return {PageAction::replace, rebuilt_is_sound ? "lost" : "lost, and damaged in the backup"};
    }
    const bool own_is_blank = own_is_sound && rivals.own.is_new();
    if (!rebuilt_is_sound) {
        return {own_is_sound && !own_is_blank ? PageAction::keep : PageAction::give_up,
                "the backup's copy is damaged too"};
    }
    if (rivals.rebuilt.is_new()) {
        if (own_is_blank) {
            return {};
        }
        if (rivals.was_cut_off) {
            return {PageAction::replace, "left from before a truncation"};
        }
        // A primary may have readied a page that it never came to use.
        return {own_is_sound ? PageAction::keep : PageAction::give_up,
                "the backup and the WAL have no such page"};
    }
    if (own_is_blank) {
        return {PageAction::replace, "zeroed"};
    }
    if (own_is_sound &&
        compare_pages(rivals.own, rivals.rebuilt, MaskProfile::standby, {rivals.fork, rivals.block})
            .empty() &&
        rivals.own.lsn() <= rivals.end) {
        return {};
    }
    if (rivals.own.lsn() > rivals.rebuilt.lsn() && rivals.own.lsn() <= rivals.end) {
        return {PageAction::give_up, "its LSN is later than that of the rebuilt page"};
    }
    if (!own_is_sound) {
        return {PageAction::replace, "damaged"};
    }
    return rivals.own.lsn() < rivals.rebuilt.lsn() ? PageChoice{PageAction::replace, "out of date"}
                                                   : PageChoice{PageAction::doubt, "wrong"};
}

PageChoice choose_status_block(Bytes own, Bytes rebuilt) {
    bool lacks_bits = own.size() < rebuilt.size();
    bool has_more_bits = false;
    for (std::size_t at = 0; at < std::min(own.size(), rebuilt.size()); ++at) {
        lacks_bits = lacks_bits || (rebuilt[at] & ~own[at]) != 0;
        has_more_bits = has_more_bits || (own[at] & ~rebuilt[at]) != 0;
    }
    if (!lacks_bits) {
        return {};
    }
    if (has_more_bits) {
        return {PageAction::doubt, "wrong"};
    }
    return {PageAction::replace, own.size() < rebuilt.size() ? "lost" : "out of date"};
}

}  // namespace walkit
