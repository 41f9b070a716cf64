// Redo of the records that add, remove or lock rows. Command ids are not logged and become 0.
#include "heapfile/base/error.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/heap/visibility_map.h"
#include "libwal/rmgr/heap/heap_records.h"
#include "libwal/rmgr/heap/heap_redo.h"

namespace walkit {
namespace {

constexpr std::uint8_t map_block_id = 1;
constexpr std::uint8_t new_map_block_id = 2;
constexpr std::uint8_t old_map_block_id = 3;

bool fills_empty_page(const Record& record) {
    return (record.info & heap_opcode::init_page) != 0;
}

bool is_hot_update(const Record& record) {
    return (record.info & heap_opcode::mask) == heap_opcode::hot_update;
}

/// Block 0, which the gate will zero exactly if redo is going to initialise it.
[[gnu::always_inline]] inline const BlockRef& target_block(const Record& record) {
    const BlockRef& ref = record.block(0);
    if (ref.will_init != fills_empty_page(record)) [[unlikely]] {
        throw DataError("the record and its block reference disagree on whether the page is new");
    }
    return ref;
}

void clear_on_map_page(const Record& record, const BlockRef& map_ref, Page map,
                       BlockNumber heap_block, std::uint8_t bits) {
    if (map_ref.block != visibility_map_block(heap_block)) {
        throw DataError("this map page does not cover heap block {}", heap_block);
    }
    if (clear_visibility_bits(map, heap_block, bits)) {
        map.set_lsn(record.end_lsn);
    }
}

template <std::uint8_t bits>
void redo_map_clear(const Record& record, const BlockRef& ref, Page map) {
    clear_on_map_page(record, ref, map, record.block(0).block, bits);
}

/// Only the newest minor releases name the map page in the record.
template <std::uint8_t bits>
void plan_map_clear(const Record& record, Plan& plan) {
    if (const BlockRef* map_ref = record.find_block(map_block_id)) {
        plan.change(record, *map_ref, redo_map_clear<bits>, {.stamp = Stamp::by_redo});
    } else {
        plan.clear_map_bits(record, record.block(0), bits);
    }
}

/// Reserves the tuple and writes its header. Returns where its body goes.
[[gnu::always_inline]] inline Byte* start_tuple(Page page, ItemPointer self,
                                                const LoggedTuple& logged, std::size_t body_size,
                                                Xid xmin, Xid xmax = Xid::invalid) {
    const Tuple tuple = reserve_tuple(page, self.offset, tuple_header_size + body_size);
    tuple.set_xmin(xmin);
    tuple.set_xmax(xmax);
    tuple.set_command_id(0);
    tuple.set_ctid(self);
    tuple.set_infomask2(logged.infomask2);
    tuple.set_infomask(logged.infomask & ~infomask::combo_command_id);
    tuple.set_header_length(logged.header_length);
    return tuple.data() + tuple_header_size;
}

inline void place_tuple(Page page, ItemPointer self, const LoggedTuple& logged, Xid xmin) {
    copy_bytes(start_tuple(page, self, logged, logged.body.size(), xmin), logged.body);
}

/// Replaces all that the header says about xmax, but not xmax itself.
void set_xmax_infobits(Tuple tuple, std::uint8_t infobits) {
    const auto if_logged = [infobits](std::uint8_t infobit, std::uint16_t bit) -> unsigned {
        return (infobits & infobit) != 0 ? bit : 0;
    };
    tuple.set_infomask((tuple.infomask() & ~(infomask::xmax_bits | infomask::moved)) |
                       if_logged(xmax_infobit::is_multi, infomask::xmax_is_multi) |
                       if_logged(xmax_infobit::lock_only, infomask::xmax_lock_only) |
                       if_logged(xmax_infobit::exclusive_lock, infomask::xmax_exclusive_lock) |
                       if_logged(xmax_infobit::key_share_lock, infomask::xmax_key_share_lock));
    tuple.set_infomask2((tuple.infomask2() & ~infomask2::keys_updated) |
                        if_logged(xmax_infobit::keys_updated, infomask2::keys_updated));
}

void forget_command_id(Tuple tuple) {
    tuple.set_command_id(0);
    tuple.set_infomask(tuple.infomask() & ~infomask::combo_command_id);
}

void set_successor(Tuple tuple, ItemPointer successor, bool hot) {
    tuple.set_ctid(successor);
    tuple.set_infomask2((tuple.infomask2() & ~infomask2::hot_updated) |
                        (hot ? infomask2::hot_updated : 0));
}

void clear_all_visible_if(Page page, unsigned flagged) {
    if (flagged != 0) {
        page.set_flag(PageFlag::all_visible, false);
    }
}

void redo_insert(const Record& record, const BlockRef& ref, Page page) {
    const auto insert = HeapInsert::decode(record);
    if (fills_empty_page(record)) {
        page.init();
    }
    Cursor in(ref.data);
    place_tuple(page, {ref.block, insert.offset}, LoggedTuple::decode(in), record.xid);
    clear_all_visible_if(page, insert.flags & insert_flag::all_visible_cleared);
}

void redo_multi_insert(const Record& record, const BlockRef& ref, Page page) {
    const auto insert = HeapMultiInsert::decode(record);
    if (fills_empty_page(record)) {
        page.init();
    }
    const BlockNumber block = ref.block;
    const Xid xid = record.xid;
    Cursor in(ref.data);
    for (std::size_t index = 0; index < insert.tuple_count; ++index) {
        place_tuple(page, {block, insert.offset_of(index)}, LoggedTuple::decode_in_batch(in), xid);
    }
    in.expect_end();
    clear_all_visible_if(page, insert.flags & insert_flag::all_visible_cleared);
    if ((insert.flags & insert_flag::all_frozen_set) != 0) {
        page.set_flag(PageFlag::all_visible, true);  // A VISIBLE record follows for the map.
    }
}

[[gnu::always_inline]] inline void plan_insertion(const Record& record, Plan& plan,
                                                  std::uint8_t flags, PageRedo redo) {
    if ((flags & insert_flag::all_visible_cleared) != 0) {
        plan_map_clear<visibility_bit::both>(record, plan);
    }
    plan.change(
        record, target_block(record), redo,
        {.free_space = FreeSpaceNote::if_redone_and_low, .bulk_write = fills_empty_page(record)});
}

void redo_delete(const Record& record, const BlockRef& ref, Page page) {
    const auto removal = HeapDelete::decode(record);
    const Tuple tuple = tuple_at(page, removal.offset);
    set_xmax_infobits(tuple, removal.infobits);
    if ((removal.flags & delete_flag::is_super) != 0) {
        tuple.set_xmin(Xid::invalid);  // The row never existed, for anyone.
    } else {
        tuple.set_xmax(removal.xmax);
    }
    forget_command_id(tuple);
    const bool moved = (removal.flags & delete_flag::is_partition_move) != 0;
    set_successor(tuple, moved ? moved_partitions_ctid : ItemPointer{ref.block, removal.offset},
                  false);
    mark_prunable(page, record.xid);
    clear_all_visible_if(page, removal.flags & delete_flag::all_visible_cleared);
}

Tuple retire_old_version(const Record& record, const HeapUpdate& update, BlockNumber new_block,
                         Page page) {
    const Tuple tuple = tuple_at(page, update.old_offset);
    set_xmax_infobits(tuple, update.old_infobits);
    tuple.set_xmax(update.old_xmax);
    forget_command_id(tuple);
    set_successor(tuple, {new_block, update.new_offset}, is_hot_update(record));
    mark_prunable(page, record.xid);
    clear_all_visible_if(page, update.flags & update_flag::old_all_visible_cleared);
    return tuple;
}

/// The record leaves out the first and last bytes of the columns that the versions share, if both
/// are on one page. `old_columns` is empty otherwise.
void place_new_version(const Record& record, const HeapUpdate& update, const BlockRef& ref,
                       Page page, Bytes old_columns) {
    Cursor in(ref.data);
    const auto shared_length = [&](std::uint8_t flag) -> std::size_t {
        return (update.flags & flag) != 0 ? in.read<std::uint16_t>() : 0;
    };
    const std::size_t prefix = shared_length(update_flag::prefix_from_old);
    const std::size_t suffix = shared_length(update_flag::suffix_from_old);
    const auto logged = LoggedTuple::decode(in);
    if (prefix > old_columns.size() || suffix > old_columns.size()) [[unlikely]] {
        throw DataError("the new row takes {} and {} bytes from an old one that offers {}", prefix,
                        suffix, old_columns.size());
    }

    Byte* out = start_tuple(page, {ref.block, update.new_offset}, logged,
                            logged.body.size() + prefix + suffix, record.xid, update.new_xmax);
    Cursor body(logged.body);
    if (prefix > 0) {
        out = copy_bytes(out, body.read_bytes(logged.header_length - tuple_header_size));
        out = copy_bytes(out, old_columns.first(prefix));
    }
    out = copy_bytes(out, body.read_rest());
    copy_bytes(out, old_columns.last(suffix));
    clear_all_visible_if(page, update.flags & update_flag::new_all_visible_cleared);
}

void redo_update_within_page(const Record& record, const BlockRef& ref, Page page) {
    const auto update = HeapUpdate::decode(record);
    const Tuple old = retire_old_version(record, update, ref.block, page);
    if (old.data() < page.data() + page.upper()) [[unlikely]] {
        throw DataError("item {} lies in the page's free space", update.old_offset);
    }
    place_new_version(record, update, ref, page, old.column_data());
}

void redo_update_old_page(const Record& record, const BlockRef& /*ref*/, Page page) {
    retire_old_version(record, HeapUpdate::decode(record), record.block(0).block, page);
}

void redo_update_new_page(const Record& record, const BlockRef& ref, Page page) {
    if (fills_empty_page(record)) {
        page.init();
    }
    place_new_version(record, HeapUpdate::decode(record), ref, page, {});
}

/// The new version's map page serves the old version too, if it covers it.
void redo_update_map_page(const Record& record, const BlockRef& ref, Page map) {
    const BlockNumber old_block = HeapUpdate::old_version_block(record).block;
    const bool old_cleared =
        (HeapUpdate::decode(record).flags & update_flag::old_all_visible_cleared) != 0;
    if (ref.id == old_map_block_id ||
        (old_cleared && visibility_map_block(old_block) == ref.block)) {
        clear_on_map_page(record, ref, map, old_block, visibility_bit::both);
    }
    if (ref.id == new_map_block_id) {
        clear_on_map_page(record, ref, map, record.block(0).block, visibility_bit::both);
    }
}

void plan_update_map_clears(const Record& record, Plan& plan, std::uint8_t flags) {
    bool names_map_page = false;
    for (const std::uint8_t id : {new_map_block_id, old_map_block_id}) {
        if (const BlockRef* ref = record.find_block(id)) {
            plan.change(record, *ref, redo_update_map_page, {.stamp = Stamp::by_redo});
            names_map_page = true;
        }
    }
    if (names_map_page) {
        return;
    }
    if ((flags & update_flag::old_all_visible_cleared) != 0) {
        plan.clear_map_bits(record, HeapUpdate::old_version_block(record), visibility_bit::both);
    }
    if ((flags & update_flag::new_all_visible_cleared) != 0) {
        plan.clear_map_bits(record, record.block(0), visibility_bit::both);
    }
}

void redo_lock_updated(const Record& record, const BlockRef& /*ref*/, Page page) {
    const auto lock = HeapLock::decode(record);
    const Tuple tuple = tuple_at(page, lock.offset);
    set_xmax_infobits(tuple, lock.infobits);
    tuple.set_xmax(lock.xmax);
}

void redo_lock(const Record& record, const BlockRef& ref, Page page) {
    redo_lock_updated(record, ref, page);
    const OffsetNumber offset = HeapLock::decode(record).offset;
    const Tuple tuple = tuple_at(page, offset);
    if (tuple.xmax_only_locks()) {  // Any earlier update of this row was rolled back.
        set_successor(tuple, {ref.block, offset}, false);
    }
    forget_command_id(tuple);
}

void redo_confirm(const Record& record, const BlockRef& ref, Page page) {
    const OffsetNumber offset = HeapConfirm::decode(record).offset;
    tuple_at(page, offset).set_ctid({ref.block, offset});
}

void redo_inplace(const Record& record, const BlockRef& ref, Page page) {
    const Tuple tuple = tuple_at(page, HeapInplace::decode(record).offset);
    if (tuple.column_data().size() != ref.data.size()) {
        throw DataError("cannot overwrite {} bytes of columns with {}", tuple.column_data().size(),
                        ref.data.size());
    }
    copy_bytes(tuple.data() + tuple.header_length(), ref.data);
}

void require_storable(const LoggedTuple& logged) {
    if (page_header_size + tuple_header_size + logged.body.size() > page_size) {
        throw DataError("a row of {} bytes fits in no page", logged.body.size());
    }
}

}  // namespace

void plan_heap_insert(const Record& record, Plan& plan) {
    plan_insertion(record, plan, HeapInsert::decode(record).flags, redo_insert);
}

void plan_heap_multi_insert(const Record& record, Plan& plan) {
    plan_insertion(record, plan, HeapMultiInsert::decode(record).flags, redo_multi_insert);
}

void plan_heap_delete(const Record& record, Plan& plan) {
    if ((HeapDelete::decode(record).flags & delete_flag::all_visible_cleared) != 0) {
        plan_map_clear<visibility_bit::both>(record, plan);
    }
    plan.change(record, target_block(record), redo_delete);
}

void plan_heap_update(const Record& record, Plan& plan) {
    const std::uint8_t flags = HeapUpdate::decode(record).flags;
    if ((flags & (update_flag::old_all_visible_cleared | update_flag::new_all_visible_cleared)) !=
        0) {
        plan_update_map_clears(record, plan, flags);
    }
    const BlockRef& new_ref = target_block(record);
    const BlockRef& old_ref = HeapUpdate::old_version_block(record);
    const Gate gate{.free_space = is_hot_update(record) ? FreeSpaceNote::none
                                                        : FreeSpaceNote::if_redone_and_low};
    if (old_ref.block == new_ref.block) {
        plan.change(record, new_ref, redo_update_within_page, gate);
    } else {
        plan.change(record, old_ref, redo_update_old_page);
        plan.change(record, new_ref, redo_update_new_page, gate);
    }
}

void plan_heap_lock(const Record& record, Plan& plan) {
    if ((HeapLock::decode(record).flags & lock_flag::all_frozen_cleared) != 0) {
        plan_map_clear<visibility_bit::all_frozen>(record, plan);
    }
    plan.change(record, target_block(record),
                record.rmgr == RmgrId::heap ? redo_lock : redo_lock_updated);
}

void plan_heap_confirm(const Record& record, Plan& plan) {
    HeapConfirm::decode(record);
    plan.change(record, target_block(record), redo_confirm);
}

void plan_heap_inplace(const Record& record, Plan& plan) {
    HeapInplace::decode(record);
    plan.change(record, target_block(record), redo_inplace);
}

void read_inserted_row(const Record& /*record*/, const BlockRef& ref) {
    Cursor in(ref.data);
    require_storable(LoggedTuple::decode(in));
}

void read_inserted_rows(const Record& record, const BlockRef& ref) {
    Cursor in(ref.data);
    for (std::size_t left = HeapMultiInsert::decode(record).tuple_count; left > 0; --left) {
        require_storable(LoggedTuple::decode_in_batch(in));
    }
    in.expect_end();
}

void read_new_row_version(const Record& record, const BlockRef& ref) {
    if (ref.id == 0) {
        const std::uint8_t flags = HeapUpdate::decode(record).flags;
        Cursor in(ref.data);
        in.skip((flags & update_flag::prefix_from_old) != 0 ? sizeof(std::uint16_t) : 0);
        in.skip((flags & update_flag::suffix_from_old) != 0 ? sizeof(std::uint16_t) : 0);
        require_storable(LoggedTuple::decode(in));
    }
}

}  // namespace walkit
