// The one decision before every redo function: restore the image, initialise, skip, or apply.
#pragma once

#include "heapfile/heap/visibility_map.h"
#include "libwal/rmgr/plan.h"

namespace walkit {

enum class Outcome : std::uint8_t {
    missing,  ///< The page was never initialised, and the record needs its earlier content.
    unchanged,
    restored,
    redone,
};

constexpr bool changed(Outcome outcome) {
    return outcome == Outcome::restored || outcome == Outcome::redone;
}

inline PageId page_of(const PageEffect& effect) {
    const BlockRef& ref = *effect.ref;
    if (effect.map_bits_to_clear != 0) [[unlikely]] {
        return {ref.locator, Fork::visibility, visibility_map_block(ref.block)};
    }
    return ref.page_id();
}

/// Whether the page's earlier content does not matter, so that it need not be read.
inline bool replaces_page(const PageEffect& effect) {
    return effect.map_bits_to_clear == 0 && (effect.ref->apply_image || effect.ref->will_init);
}

/// Whether the effect can start from a missing or unreadable page, taking it for zeros.
inline bool accepts_blank_page(const PageEffect& effect) {
    return effect.map_bits_to_clear != 0 || effect.gate.init_if_missing;
}

/// Carries out an effect on its page; a page that does not exist is passed as zeros.
/// Throws DataError, which the caller gives its context.
Outcome pass_gate(const PageEffect& effect, Page page, bool hints_logged);

/// The category that the free space map should get for the page afterwards, if any.
std::optional<std::uint8_t> free_space_to_note(const PageEffect& effect, Outcome outcome,
                                               PageView page);

}  // namespace walkit
