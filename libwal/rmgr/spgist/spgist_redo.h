// What SP-GiST records do to pages.
#pragma once

#include "libwal/rmgr/plan.h"

namespace walkit {

void plan_spgist_add_leaf(const Record& record, Plan& plan);
void plan_spgist_move_leaves(const Record& record, Plan& plan);
void plan_spgist_add_node(const Record& record, Plan& plan);
void plan_spgist_split_tuple(const Record& record, Plan& plan);
void plan_spgist_pick_split(const Record& record, Plan& plan);
void plan_spgist_vacuum_leaf(const Record& record, Plan& plan);
void plan_spgist_vacuum_root(const Record& record, Plan& plan);
void plan_spgist_vacuum_redirect(const Record& record, Plan& plan);

}  // namespace walkit
