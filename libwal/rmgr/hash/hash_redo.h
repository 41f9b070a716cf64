// What hash index records do to pages.
#pragma once

#include "libwal/rmgr/plan.h"

namespace walkit {

void plan_hash_init_meta_page(const Record& record, Plan& plan);
void plan_hash_init_bitmap_page(const Record& record, Plan& plan);
void plan_hash_insert(const Record& record, Plan& plan);
void plan_hash_add_overflow_page(const Record& record, Plan& plan);
void plan_hash_split_allocate_page(const Record& record, Plan& plan);
void plan_hash_split_page(const Record& record, Plan& plan);
void plan_hash_split_complete(const Record& record, Plan& plan);
void plan_hash_move_page_contents(const Record& record, Plan& plan);
void plan_hash_squeeze_page(const Record& record, Plan& plan);
void plan_hash_delete(const Record& record, Plan& plan);
void plan_hash_split_cleanup(const Record& record, Plan& plan);
void plan_hash_update_meta_page(const Record& record, Plan& plan);
void plan_hash_vacuum_one_page(const Record& record, Plan& plan);

}  // namespace walkit
