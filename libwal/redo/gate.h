// The one decision before every redo function: restore the image, initialise, skip, or apply.
#pragma once

#include "heapfile/heap/free_space_map.h"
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

// These two are the parts of pass_gate; call that instead.
[[gnu::always_inline]] inline Outcome run_redo(const PageEffect& effect, Page page,
                                               bool hints_logged) {
    const Record& record = *effect.record;
    effect.redo(record, *effect.ref, page);
    const Stamp stamp = effect.gate.stamp;
    if (stamp == Stamp::always || (stamp == Stamp::if_hints_logged && hints_logged)) {
        page.set_lsn(record.end_lsn);
    } else if (stamp == Stamp::by_redo && page.lsn() != record.end_lsn) {
        return Outcome::unchanged;
    }
    return Outcome::redone;
}
Outcome pass_gate_any_way(const PageEffect& effect, Page page, bool hints_logged);

/// Carries out an effect on its page; a page that does not exist is passed as zeros.
/// Throws DataError, which the caller gives its context.
[[gnu::always_inline]] inline Outcome pass_gate(const PageEffect& effect, Page page,
                                                bool hints_logged) {
    if (effect.map_bits_to_clear != 0 || replaces_page(effect) || page.is_new() ||
        effect.redo == nullptr || page.lsn() >= effect.record->end_lsn) [[unlikely]] {
        return pass_gate_any_way(effect, page, hints_logged);
    }
    return run_redo(effect, page, hints_logged);
}

/// The category that the free space map should get for the page afterwards, if any.
[[gnu::always_inline]] inline std::optional<std::uint8_t> free_space_to_note(
    const PageEffect& effect, Outcome outcome, PageView page) {
    const FreeSpaceNote note = effect.gate.free_space;
    if (note == FreeSpaceNote::none || outcome == Outcome::missing) {
        return std::nullopt;
    }
    const std::size_t space =
        note == FreeSpaceNote::page_space ? page.free_space() : heap_free_space(page);
    if (note == FreeSpaceNote::if_redone_and_low &&
        (outcome != Outcome::redone || space >= page_size / 5)) {
        return std::nullopt;
    }
    return free_space_category(space);
}

}  // namespace walkit
