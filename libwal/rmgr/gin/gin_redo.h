// What GIN records do to pages.
#pragma once

#include "libwal/rmgr/plan.h"

namespace walkit {

void plan_gin_create_posting_tree(const Record& record, Plan& plan);
void plan_gin_insert(const Record& record, Plan& plan);
void plan_gin_split(const Record& record, Plan& plan);
void plan_gin_vacuum_page(const Record& record, Plan& plan);
void plan_gin_vacuum_posting_leaf(const Record& record, Plan& plan);
void plan_gin_delete_page(const Record& record, Plan& plan);
void plan_gin_update_meta_page(const Record& record, Plan& plan);
void plan_gin_insert_list_page(const Record& record, Plan& plan);
void plan_gin_delete_list_pages(const Record& record, Plan& plan);

}  // namespace walkit
