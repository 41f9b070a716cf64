#include "libwal/rmgr/brin/brin_redo.h"

#include "heapfile/base/error.h"
#include "heapfile/index/brin_page.h"
#include "heapfile/index/index_items.h"
#include "heapfile/page/items.h"
#include "libwal/rmgr/block_roles.h"
#include "libwal/rmgr/brin/brin_records.h"

namespace walkit {
namespace {

void map_range(Page page, BlockNumber heap_block, std::uint32_t pages_per_range,
               ItemPointer summary) {
    if (pages_per_range == 0) {
        throw DataError("a BRIN range cannot have 0 pages");
    }
    const std::size_t slot = raw(heap_block) / pages_per_range % brin_ranges_per_map_page;
    summary.store_to(page.data() + page_header_size + slot * ItemPointer::stored_size);
}

void build_brin_metapage(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BrinCreateIndex create = BrinCreateIndex::decode(record);
    init_index_page(page, BrinSpecial{.type = BrinPageType::meta});
    set_metapage_data(
        page, BrinMeta{.version = create.version, .pages_per_range = create.pages_per_range});
}

void insert_summary(const Record& record, const BlockRef& ref, Page page) {
    const BrinInsert insert = BrinInsert::decode(record);
    if (insert.is_new_page) {
        init_index_page(page, BrinSpecial{.type = BrinPageType::regular});
    }
    add_item(page, insert.offset, ref.data, Placement::overwrite);
}

void map_inserted_summary(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BrinInsert insert = BrinInsert::decode(record);
    map_range(page, insert.heap_block, insert.pages_per_range,
              {record.block(0).block, insert.offset});
}

void delete_moved_summary(const Record& record, const BlockRef& /*ref*/, Page page) {
    delete_index_item_in_place(page, BrinInsert::decode(record).old_offset.value_or(0));
}

void overwrite_summary(const Record& record, const BlockRef& ref, Page page) {
    overwrite_index_item(page, BrinSamePageUpdate::decode(record).offset, ref.data);
}

void count_range_map_page(const Record& record, const BlockRef& /*ref*/, Page page) {
    auto meta = metapage_data<BrinMeta>(page);
    meta.last_range_map_page = BrinExtendRangeMap::decode(record).block;
    set_metapage_data(page, meta);
}

void build_range_map_page(const Record& /*record*/, const BlockRef& /*ref*/, Page page) {
    init_index_page(page, BrinSpecial{.type = BrinPageType::range_map});
}

void unmap_summary(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BrinDesummarize desummarize = BrinDesummarize::decode(record);
    map_range(page, desummarize.heap_block, desummarize.pages_per_range, {BlockNumber::invalid, 0});
}

void delete_summary(const Record& record, const BlockRef& /*ref*/, Page page) {
    delete_index_item_in_place(page, BrinDesummarize::decode(record).offset);
}

}  // namespace

void plan_brin_create_index(const Record& record, Plan& plan) {
    BrinCreateIndex::decode(record);
    plan_blocks(record, plan, {BlockRole::build(build_brin_metapage)});
}

void plan_brin_insert(const Record& record, Plan& plan) {
    const BrinInsert insert = BrinInsert::decode(record);
    plan_blocks(record, plan,
                {BlockRole::build_or_edit(insert.is_new_page, insert_summary),
                 BlockRole::edit(map_inserted_summary),
                 BlockRole::edit(delete_moved_summary).only_if(insert.old_offset.has_value())});
}

void plan_brin_same_page_update(const Record& record, Plan& plan) {
    BrinSamePageUpdate::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(overwrite_summary)});
}

void plan_brin_extend_range_map(const Record& record, Plan& plan) {
    BrinExtendRangeMap::decode(record);
    plan_blocks(record, plan,
                {BlockRole::edit(count_range_map_page), BlockRole::build(build_range_map_page)});
}

void plan_brin_desummarize(const Record& record, Plan& plan) {
    BrinDesummarize::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(unmap_summary), BlockRole::edit(delete_summary)});
}

}  // namespace walkit
