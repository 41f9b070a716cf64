// What BRIN records do to pages.
#pragma once

#include "libwal/rmgr/plan.h"

namespace walkit {

void plan_brin_create_index(const Record& record, Plan& plan);
void plan_brin_insert(const Record& record, Plan& plan);
void plan_brin_same_page_update(const Record& record, Plan& plan);
void plan_brin_extend_range_map(const Record& record, Plan& plan);
void plan_brin_desummarize(const Record& record, Plan& plan);

}  // namespace walkit
