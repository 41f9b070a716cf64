#include "libwal/redo/gate.h"

#include "heapfile/heap/free_space_map.h"

namespace walkit {
namespace {

Outcome run_redo(const PageEffect& effect, Page page, bool hints_logged) {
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

Outcome pass_replaced_page(const PageEffect& effect, Page page, bool hints_logged) {
    const BlockRef& ref = *effect.ref;
    if (!ref.apply_image) {
        page.zero();
        return effect.redo != nullptr ? run_redo(effect, page, hints_logged) : Outcome::redone;
    }
    restore_image(ref, page);
    if (!page.is_new()) {
        page.set_lsn(effect.record->end_lsn);
    }
    if (effect.redo != nullptr && (ref.will_init || effect.gate.redo_after_image)) {
        run_redo(effect, page, hints_logged);
    }
    return Outcome::restored;
}

}  // namespace

Outcome pass_gate(const PageEffect& effect, Page page, bool hints_logged) {
    if (effect.map_bits_to_clear != 0) [[unlikely]] {
        // Such a change is not ordered by the map page's LSN, and does not set it.
        const bool cleared = !page.is_new() && clear_visibility_bits(page, effect.ref->block,
                                                                     effect.map_bits_to_clear);
        return cleared ? Outcome::redone : Outcome::unchanged;
    }
    if (replaces_page(effect)) [[unlikely]] {
        return pass_replaced_page(effect, page, hints_logged);
    }
    if (page.is_new()) [[unlikely]] {
        if (!effect.gate.init_if_missing) {
            return Outcome::missing;
        }
        page.init();
    }
    if (effect.redo == nullptr || page.lsn() >= effect.record->end_lsn) {
        return Outcome::unchanged;
    }
    return run_redo(effect, page, hints_logged);
}

std::optional<std::uint8_t> free_space_to_note(const PageEffect& effect, Outcome outcome,
                                               PageView page) {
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
