// The server's names for the flags of heap records, without their prefixes.
#pragma once

#include "heapfile/heap/visibility_map.h"
#include "libwal/rmgr/heap/heap_records.h"

namespace walkit {

inline constexpr std::array<FlagName, 6> insert_flag_names{{
    {insert_flag::all_visible_cleared, "ALL_VISIBLE_CLEARED"},
    {insert_flag::all_frozen_set, "ALL_FROZEN_SET"},
    {insert_flag::last_in_multi, "LAST_IN_MULTI"},
    {insert_flag::is_speculative, "IS_SPECULATIVE"},
    {insert_flag::contains_new_tuple, "CONTAINS_NEW_TUPLE"},
    {insert_flag::on_toast_relation, "ON_TOAST_RELATION"},
}};

inline constexpr std::array<FlagName, 7> update_flag_names{{
    {update_flag::old_all_visible_cleared, "OLD_ALL_VISIBLE_CLEARED"},
    {update_flag::new_all_visible_cleared, "NEW_ALL_VISIBLE_CLEARED"},
    {update_flag::contains_old_tuple, "CONTAINS_OLD_TUPLE"},
    {update_flag::contains_old_key, "CONTAINS_OLD_KEY"},
    {update_flag::contains_new_tuple, "CONTAINS_NEW_TUPLE"},
    {update_flag::prefix_from_old, "PREFIX_FROM_OLD"},
    {update_flag::suffix_from_old, "SUFFIX_FROM_OLD"},
}};

inline constexpr std::array<FlagName, 5> delete_flag_names{{
    {delete_flag::all_visible_cleared, "ALL_VISIBLE_CLEARED"},
    {delete_flag::contains_old_tuple, "CONTAINS_OLD_TUPLE"},
    {delete_flag::contains_old_key, "CONTAINS_OLD_KEY"},
    {delete_flag::is_super, "IS_SUPER"},
    {delete_flag::is_partition_move, "IS_PARTITION_MOVE"},
}};

inline constexpr std::array<FlagName, 1> lock_flag_names{{
    {lock_flag::all_frozen_cleared, "ALL_FROZEN_CLEARED"},
}};

inline constexpr std::array<FlagName, 2> truncate_flag_names{{
    {truncate_flag::cascade, "CASCADE"},
    {truncate_flag::restart_sequences, "RESTART_SEQS"},
}};

inline constexpr std::array<FlagName, 3> visible_flag_names{{
    {visibility_bit::all_visible, "ALL_VISIBLE"},
    {visibility_bit::all_frozen, "ALL_FROZEN"},
    {HeapVisible::catalog_relation, "CATALOG_REL"},
}};

inline constexpr std::array<FlagName, 5> xmax_infobit_names{{
    {xmax_infobit::is_multi, "IS_MULTI"},
    {xmax_infobit::lock_only, "LOCK_ONLY"},
    {xmax_infobit::exclusive_lock, "EXCL_LOCK"},
    {xmax_infobit::key_share_lock, "KEYSHR_LOCK"},
    {xmax_infobit::keys_updated, "KEYS_UPDATED"},
}};

}  // namespace walkit
