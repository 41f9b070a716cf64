#include "libwal/rmgr/hash/hash_records.h"
#include "libwal/rmgr/hash/hash_redo.h"
#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes hash_record_types() {
    static constexpr std::array types{
        record_type<HashInitMetaPage>(0x00, "INIT_META_PAGE", plan_hash_init_meta_page),
        record_type<HashInitBitmapPage>(0x10, "INIT_BITMAP_PAGE", plan_hash_init_bitmap_page),
        record_type<HashInsert>(0x20, "INSERT", plan_hash_insert),
        record_type<HashAddOverflowPage>(0x30, "ADD_OVFL_PAGE", plan_hash_add_overflow_page),
        record_type<HashSplitAllocatePage>(0x40, "SPLIT_ALLOCATE_PAGE",
                                           plan_hash_split_allocate_page),
        record_type<NoFields>(0x50, "SPLIT_PAGE", plan_hash_split_page),
        record_type<HashSplitComplete>(0x60, "SPLIT_COMPLETE", plan_hash_split_complete),
        record_type<HashMovePageContents>(0x70, "MOVE_PAGE_CONTENTS", plan_hash_move_page_contents),
        record_type<HashSqueezePage>(0x80, "SQUEEZE_PAGE", plan_hash_squeeze_page),
        record_type<HashDelete>(0x90, "DELETE", plan_hash_delete),
        record_type<NoFields>(0xA0, "SPLIT_CLEANUP", plan_hash_split_cleanup),
        record_type<HashUpdateMetaPage>(0xB0, "UPDATE_META_PAGE", plan_hash_update_meta_page),
        record_type<HashVacuumOnePage>(0xC0, "VACUUM_ONE_PAGE", plan_hash_vacuum_one_page),
    };
    return types;
}

}  // namespace walkit
