#include "libwal/rmgr/gin/gin_records.h"
#include "libwal/rmgr/gin/gin_redo.h"
#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes gin_record_types() {
    static constexpr std::array types{
        record_type<GinCreatePostingTree>(0x10, "CREATE_PTREE", plan_gin_create_posting_tree),
        record_type<GinInsert>(0x20, "INSERT", plan_gin_insert),
        record_type<GinSplit>(0x30, "SPLIT", plan_gin_split),
        record_type<NoFields>(0x40, "VACUUM_PAGE", plan_gin_vacuum_page),
        record_type<GinDeletePage>(0x50, "DELETE_PAGE", plan_gin_delete_page),
        record_type<GinUpdateMetaPage>(0x60, "UPDATE_META_PAGE", plan_gin_update_meta_page),
        record_type<GinInsertListPage>(0x70, "INSERT_LISTPAGE", plan_gin_insert_list_page),
        record_type<GinDeleteListPages>(0x80, "DELETE_LISTPAGE", plan_gin_delete_list_pages),
        record_type<GinVacuumPostingLeaf>(0x90, "VACUUM_DATA_LEAF_PAGE",
                                          plan_gin_vacuum_posting_leaf),
    };
    return types;
}

}  // namespace walkit
