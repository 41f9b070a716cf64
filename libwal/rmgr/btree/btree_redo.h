// What B-tree records do to pages.
#pragma once

#include "libwal/rmgr/plan.h"

namespace walkit {

void plan_btree_insert_leaf(const Record& record, Plan& plan);
void plan_btree_insert_upper(const Record& record, Plan& plan);
void plan_btree_insert_posting(const Record& record, Plan& plan);
void plan_btree_split(const Record& record, Plan& plan);
void plan_btree_dedup(const Record& record, Plan& plan);
void plan_btree_removal(const Record& record, Plan& plan);
void plan_btree_mark_half_dead(const Record& record, Plan& plan);
void plan_btree_unlink_page(const Record& record, Plan& plan);
void plan_btree_new_root(const Record& record, Plan& plan);
void plan_btree_reuse_page(const Record& record, Plan& plan);
void plan_btree_meta_cleanup(const Record& record, Plan& plan);

// For RecordType::read_block_data.
void read_btree_insertion(const Record& record, const BlockRef& ref);
void read_btree_split_keys(const Record& record, const BlockRef& ref);

}  // namespace walkit
