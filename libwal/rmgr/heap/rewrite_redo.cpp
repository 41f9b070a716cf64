// Redo of Heap2's REWRITE, which appends to a file for logical decoding and touches no page.
#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/heap/heap_records.h"
#include "libwal/rmgr/heap/heap_redo.h"

namespace walkit {
namespace {

void redo_rewrite_mapping(const Record& record, ClusterState& cluster) {
    const auto rewrite = HeapRewriteMapping::decode(record);
    const std::string path = cluster.directory().path(
        fmt::format("pg_logical/mappings/map-{:x}-{:x}-{:X}_{:X}-{:x}-{:x}", raw(rewrite.database),
                    raw(rewrite.relation), raw(rewrite.start_lsn) >> 32,
                    raw(rewrite.start_lsn) & UINT32_MAX, raw(rewrite.mapped_xid), raw(record.xid)));
    cluster.hooks.before_write();
    const std::unique_ptr<File> file = cluster.directory().fs().open(path, OpenMode::create);
    // Whatever lies beyond is from later records, and may not have reached the disk whole.
    file->resize(rewrite.file_offset);
    file->write(rewrite.file_offset, rewrite.mappings);
    cluster.sync_later(path);
}

}  // namespace

void plan_heap_rewrite_mapping(const Record& record, Plan& plan) {
    HeapRewriteMapping::decode(record);
    plan.change_cluster(record, redo_rewrite_mapping);
}

}  // namespace walkit
