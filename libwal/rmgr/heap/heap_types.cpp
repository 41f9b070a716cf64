#include "libwal/rmgr/heap/heap_prune.h"
#include "libwal/rmgr/heap/heap_records.h"
#include "libwal/rmgr/heap/heap_redo.h"
#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes heap_record_types() {
    using namespace heap_opcode;
    static constexpr std::array types{
        record_type<HeapInsert>(insert, "INSERT", plan_heap_insert).reading(read_inserted_row),
        record_type<HeapInsert>(insert | init_page, "INSERT+INIT", plan_heap_insert),
        record_type<HeapDelete>(delete_row, "DELETE", plan_heap_delete),
        record_type<HeapUpdate>(update, "UPDATE", plan_heap_update).reading(read_new_row_version),
        record_type<HeapUpdate>(update | init_page, "UPDATE+INIT", plan_heap_update),
        record_type<HeapTruncate>(heap_opcode::truncate, "TRUNCATE", plan_nothing),
        record_type<HeapUpdate>(hot_update, "HOT_UPDATE", plan_heap_update)
            .reading(read_new_row_version),
        record_type<HeapUpdate>(hot_update | init_page, "HOT_UPDATE+INIT", plan_heap_update),
        record_type<HeapConfirm>(confirm, "HEAP_CONFIRM", plan_heap_confirm),
        record_type<HeapLock>(lock, "LOCK", plan_heap_lock),
        record_type<HeapInplace>(inplace, "INPLACE", plan_heap_inplace),
    };
    return types;
}

RecordTypes heap2_record_types() {
    using namespace heap2_opcode;
    using enum PgVersion;
    static constexpr std::array types{
        record_type<HeapRewriteMapping>(rewrite, "REWRITE", plan_heap_rewrite_mapping),
        record_type<HeapPrune>(0x10, "CLEAN", plan_heap_prune, v13, v13),
        record_type<HeapPrune>(0x20, "FREEZE_PAGE", plan_heap_prune, v13, v13),
        record_type<HeapCleanupInfo>(0x30, "CLEANUP_INFO", plan_nothing, v13, v13),
        record_type<HeapPrune>(0x10, "PRUNE", plan_heap_prune, v14, v16),
        record_type<HeapPrune>(0x20, "VACUUM", plan_heap_prune, v14, v16),
        record_type<HeapPrune>(0x30, "FREEZE_PAGE", plan_heap_prune, v14, v16),
        record_type<HeapPrune>(0x10, "PRUNE_ON_ACCESS", plan_heap_prune, v17),
        record_type<HeapPrune>(0x20, "PRUNE_VACUUM_SCAN", plan_heap_prune, v17),
        record_type<HeapPrune>(0x30, "PRUNE_VACUUM_CLEANUP", plan_heap_prune, v17),
        record_type<HeapVisible>(visible, "VISIBLE", plan_heap_visible),
        record_type<HeapMultiInsert>(multi_insert, "MULTI_INSERT", plan_heap_multi_insert)
            .reading(read_inserted_rows),
        record_type<HeapMultiInsert>(multi_insert | heap_opcode::init_page, "MULTI_INSERT+INIT",
                                     plan_heap_multi_insert),
        record_type<HeapLock>(lock_updated, "LOCK_UPDATED", plan_heap_lock),
        record_type<HeapNewCommandId>(new_command_id, "NEW_CID", plan_nothing),
    };
    return types;
}

}  // namespace walkit
