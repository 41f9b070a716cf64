#include "libwal/rmgr/gist/gist_records.h"
#include "libwal/rmgr/gist/gist_redo.h"
#include "libwal/rmgr/registry.h"

namespace walkit {

RecordTypes gist_record_types() {
    static constexpr std::array types{
        record_type<GistPageUpdate>(0x00, "PAGE_UPDATE", plan_gist_page_update)
            .reading(read_gist_page_update),
        record_type<GistDelete>(0x10, "DELETE", plan_gist_delete),
        record_type<GistPageReuse>(0x20, "PAGE_REUSE", plan_gist_page_reuse),
        record_type<GistPageSplit>(0x30, "PAGE_SPLIT", plan_gist_page_split),
        record_type<GistPageDelete>(0x60, "PAGE_DELETE", plan_gist_page_delete),
        record_type<NoFields>(0x70, "ASSIGN_LSN", plan_gist_assign_lsn),
    };
    return types;
}

}  // namespace walkit
