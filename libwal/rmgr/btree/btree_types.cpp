#include "libwal/rmgr/btree/btree_records.h"
#include "libwal/rmgr/btree/btree_redo.h"
#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes btree_record_types() {
    namespace op = btree_opcode;
    static constexpr std::array types{
        record_type<BtreeInsert>(op::insert_leaf, "INSERT_LEAF", plan_btree_insert_leaf)
            .reading(read_btree_insertion),
        record_type<BtreeInsert>(op::insert_upper, "INSERT_UPPER", plan_btree_insert_upper)
            .reading(read_btree_insertion),
        record_type<BtreeInsert>(op::insert_meta, "INSERT_META", plan_btree_insert_upper)
            .reading(read_btree_insertion),
        record_type<BtreeSplit>(op::split_left, "SPLIT_L", plan_btree_split)
            .reading(read_btree_split_keys),
        record_type<BtreeSplit>(op::split_right, "SPLIT_R", plan_btree_split)
            .reading(read_btree_split_keys),
        record_type<BtreeInsert>(op::insert_posting, "INSERT_POST", plan_btree_insert_posting)
            .reading(read_btree_insertion),
        record_type<BtreeDedup>(op::dedup, "DEDUP", plan_btree_dedup),
        record_type<BtreeRemoval>(op::delete_items, "DELETE", plan_btree_removal),
        record_type<BtreeUnlinkPage>(op::unlink_page, "UNLINK_PAGE", plan_btree_unlink_page),
        record_type<BtreeUnlinkPage>(op::unlink_page_meta, "UNLINK_PAGE_META",
                                     plan_btree_unlink_page),
        record_type<BtreeNewRoot>(op::new_root, "NEWROOT", plan_btree_new_root),
        record_type<BtreeMarkHalfDead>(op::mark_half_dead, "MARK_PAGE_HALFDEAD",
                                       plan_btree_mark_half_dead),
        record_type<BtreeRemoval>(op::vacuum, "VACUUM", plan_btree_removal),
        record_type<BtreeReusePage>(op::reuse_page, "REUSE_PAGE", plan_btree_reuse_page),
        record_type<BtreeMetaCleanup>(op::meta_cleanup, "META_CLEANUP", plan_btree_meta_cleanup),
    };
    return types;
}

}  // namespace walkit
