// The ways in which healthy copies of a page may differ. pagediff(1) gives the reason for each.
#pragma once

#include <cstdint>
#include <string_view>

namespace walkit {

enum class Mask : std::uint8_t {
    none,
    page_lsn,
    checksum,
    unused_space,
    prune_hints,
    hint_bits,
    command_id,
    speculative_token,
    killed_items,
    vacuum_cycle,
    freed_page,
    page_cache,
    old_metapage,
    evacuation,
    split_in_progress,
    sequence_reserve,
    unused_page,
    free_space_map,
    copied_map,
    unlogged,
    unlogged_flag,
};

enum class MaskProfile : std::uint8_t {
    exact,
    standby,     ///< A primary's page against a standby's.
    page_image,  ///< What redo made of a record against the image that the record carries.
};

constexpr bool hides(MaskProfile profile, Mask mask) {
    switch (mask) {
        case Mask::none:
            return false;
        case Mask::split_in_progress:  // The primary settles these only after taking the image.
            return profile == MaskProfile::page_image;
        case Mask::sequence_reserve:  // An image shows the logged state, as redo does.
        case Mask::unused_page:
            return profile == MaskProfile::standby;
        default:
            return profile != MaskProfile::exact;
    }
}

}  // namespace walkit
