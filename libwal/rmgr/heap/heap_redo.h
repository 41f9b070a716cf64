// The effects of Heap and Heap2 records on heap pages and their visibility maps.
#pragma once

#include "libwal/rmgr/plan.h"

namespace walkit {

void plan_heap_insert(const Record& record, Plan& plan);
void plan_heap_multi_insert(const Record& record, Plan& plan);
void plan_heap_delete(const Record& record, Plan& plan);
/// UPDATE and HOT_UPDATE.
void plan_heap_update(const Record& record, Plan& plan);
/// LOCK and LOCK_UPDATED.
void plan_heap_lock(const Record& record, Plan& plan);
void plan_heap_confirm(const Record& record, Plan& plan);
void plan_heap_inplace(const Record& record, Plan& plan);
/// All that HeapPrune decodes.
void plan_heap_prune(const Record& record, Plan& plan);
void plan_heap_visible(const Record& record, Plan& plan);
void plan_heap_rewrite_mapping(const Record& record, Plan& plan);

// For RecordType::read_block_data.
void read_inserted_row(const Record& record, const BlockRef& ref);
void read_inserted_rows(const Record& record, const BlockRef& ref);
void read_new_row_version(const Record& record, const BlockRef& ref);

}  // namespace walkit
