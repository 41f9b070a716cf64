#include "libwal/redo/gate.h"

namespace walkit {
namespace {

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

Outcome pass_gate_any_way(const PageEffect& effect, Page page, bool hints_logged) {
    if (effect.map_bits_to_clear != 0) {
        // Such a change is not ordered by the map page's LSN, and does not set it.
        const bool cleared = !page.is_new() && clear_visibility_bits(page, effect.ref->block,
                                                                     effect.map_bits_to_clear);
        return cleared ? Outcome::redone : Outcome::unchanged;
    }
    if (replaces_page(effect)) {
        return pass_replaced_page(effect, page, hints_logged);
    }
    if (page.is_new()) {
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

}  // namespace walkit
