// Redo of pruning, freezing and marking pages all-visible.
#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/heap/visibility_map.h"
#include "libwal/rmgr/heap/heap_prune.h"
#include "libwal/rmgr/heap/heap_records.h"
#include "libwal/rmgr/heap/heap_redo.h"

namespace walkit {
namespace {

void freeze_tuple(Tuple tuple, const FreezePlan& plan) {
    tuple.set_xmax(plan.xmax);
    if ((plan.flags & FreezePlan::clear_old_vacuum_xid) != 0) {
        tuple.set_command_id(raw(Xid::invalid));
    } else if ((plan.flags & FreezePlan::freeze_old_vacuum_xid) != 0) {
        tuple.set_command_id(raw(Xid::frozen));
    }
    tuple.set_infomask(plan.infomask);
    tuple.set_infomask2(plan.infomask2);
}

void redo_prune(const Record& record, const BlockRef& /*ref*/, Page page) {
    auto prune = HeapPrune::decode(record);
    for (const Redirect redirect : prune.redirected) {
        redirect_item(page, redirect.from, redirect.to);
    }
    for (const OffsetNumber offset : prune.dead) {
        mark_item_dead(page, offset);
    }
    for (const OffsetNumber offset : prune.unused) {
        mark_item_unused(page, offset);
    }
    if (prune.moves_tuples) {
        defragment_heap_page(page, record.version);
    } else if (prune.changes_line_pointers) {
        truncate_line_pointers(page);
    }
    while (const std::optional<FreezePlan> plan = prune.frozen.next()) {
        for (const OffsetNumber offset : plan->offsets) {
            freeze_tuple(tuple_at(page, offset), *plan);
        }
    }
}

std::uint8_t map_bits_to_set(const Record& record) {
    return HeapVisible::decode(record).flags & visibility_bit::both;
}

void redo_visible_heap_page(const Record& /*record*/, const BlockRef& /*ref*/, Page page) {
    page.set_flag(PageFlag::all_visible, true);
}

void redo_visible_map_page(const Record& record, const BlockRef& /*ref*/, Page map) {
    if (map.is_new()) {
        map.init();
    }
    if (set_visibility_bits(map, record.block(1).block, map_bits_to_set(record))) {
        map.set_lsn(record.end_lsn);
    }
}

}  // namespace

void plan_heap_prune(const Record& record, Plan& plan) {
    const bool frees_space = HeapPrune::decode(record).changes_line_pointers;
    plan.change(record, record.block(0), redo_prune,
                {.free_space = frees_space ? FreeSpaceNote::heap_space : FreeSpaceNote::none});
}

void plan_heap_visible(const Record& record, Plan& plan) {
    const BlockRef& map_ref = record.block(0);
    const BlockRef& heap_ref = record.block(1);
    if (map_ref.block != visibility_map_block(heap_ref.block)) {
        throw DataError("map page {} does not cover heap block {}", map_ref.block, heap_ref.block);
    }
    const bool sets_bits = map_bits_to_set(record) != 0;
    plan.change(record, heap_ref, redo_visible_heap_page,
                {.stamp = Stamp::if_hints_logged,
                 .free_space = sets_bits ? FreeSpaceNote::page_space : FreeSpaceNote::none});
    plan.change(record, map_ref, redo_visible_map_page,
                {.stamp = Stamp::by_redo, .init_if_missing = true});
}

}  // namespace walkit
