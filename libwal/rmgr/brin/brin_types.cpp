#include "libwal/rmgr/brin/brin_records.h"
#include "libwal/rmgr/brin/brin_redo.h"
#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes brin_record_types() {
    static constexpr std::array types{
        record_type<BrinCreateIndex>(0x00, "CREATE_INDEX", plan_brin_create_index),
        record_type<BrinInsert>(0x10, "INSERT", plan_brin_insert),
        record_type<BrinInsert>(0x20, "UPDATE", plan_brin_insert),
        record_type<BrinSamePageUpdate>(0x30, "SAMEPAGE_UPDATE", plan_brin_same_page_update),
        record_type<BrinExtendRangeMap>(0x40, "REVMAP_EXTEND", plan_brin_extend_range_map),
        record_type<BrinDesummarize>(0x50, "DESUMMARIZE", plan_brin_desummarize),
        record_type<BrinInsert>(0x90, "INSERT+INIT", plan_brin_insert),
        record_type<BrinInsert>(0xA0, "UPDATE+INIT", plan_brin_insert),
    };
    return types;
}

}  // namespace walkit
