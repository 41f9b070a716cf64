// What GiST records do to pages.
#pragma once

#include "libwal/rmgr/plan.h"

namespace walkit {

void plan_gist_page_update(const Record& record, Plan& plan);
void plan_gist_delete(const Record& record, Plan& plan);
void plan_gist_page_reuse(const Record& record, Plan& plan);
void plan_gist_page_split(const Record& record, Plan& plan);
void plan_gist_page_delete(const Record& record, Plan& plan);
void plan_gist_assign_lsn(const Record& record, Plan& plan);

/// For RecordType::read_block_data.
void read_gist_page_update(const Record& record, const BlockRef& ref);

}  // namespace walkit
