#include "libwal/rmgr/heap/row_effects.h"

#include "heapfile/heap/heap_page.h"

namespace walkit {
namespace {

std::optional<TupleView> tuple_if_any(PageView page, OffsetNumber offset) {
    if (offset > page.item_count() || page.line_pointer(offset).state != ItemState::normal) {
        return std::nullopt;
    }
    return tuple_at(page, offset);
}

}  // namespace

RowEffects RowEffects::of(const Record& record) {
    const std::uint8_t opcode = record.info & heap_opcode::mask;
    const auto insertion = [&](OffsetNumber offset) {
        return RowEffects{.action = RowAction::insert,
                          .new_block = &record.block(0),
                          .new_count = 1,
                          .first_new_offset = offset};
    };
    if (record.rmgr == RmgrId::heap2 && opcode == heap2_opcode::multi_insert) {
        const auto insert = HeapMultiInsert::decode(record);
        return {.action = RowAction::insert,
                .new_block = &record.block(0),
                .new_count = insert.tuple_count,
                .new_offsets = insert.offsets};
    }
    if (record.rmgr != RmgrId::heap) {
        return {};
    }
    if (opcode == heap_opcode::update || opcode == heap_opcode::hot_update) {
        const auto update = HeapUpdate::decode(record);
        return {RowAction::update,
                false,
                &HeapUpdate::old_version_block(record),
                update.old_offset,
                update.old_xmax,
                &record.block(0),
                1,
                update.new_offset};
    }
    if (opcode == heap_opcode::insert) {
        const auto insert = HeapInsert::decode(record);
        return (insert.flags & insert_flag::is_speculative) == 0 ? insertion(insert.offset)
                                                                 : RowEffects{};
    }
    if (opcode == heap_opcode::confirm) {
        return insertion(HeapConfirm::decode(record).offset);
    }
    if (opcode == heap_opcode::delete_row) {
        const auto removal = HeapDelete::decode(record);
        if ((removal.flags & delete_flag::is_super) == 0) {
            return {RowAction::remove, (removal.flags & delete_flag::is_partition_move) != 0,
                    &record.block(0), removal.offset, removal.xmax};
        }
    }
    return {};
}

std::optional<TupleView> RowEffects::find_old(PageView page) const {
    const std::optional<TupleView> tuple = tuple_if_any(page, old_offset);
    return tuple && tuple->xmax() == old_xmax ? tuple : std::nullopt;
}

std::optional<TupleView> RowEffects::find_new(const Record& record, std::size_t index,
                                              PageView page) const {
    const std::optional<TupleView> tuple = tuple_if_any(page, new_offset(index));
    return tuple && tuple->xmin() == record.xid ? tuple : std::nullopt;
}

std::vector<LoggedTuple> logged_new_tuples(const Record& record) {
    const RowEffects effects = RowEffects::of(record);
    std::vector<LoggedTuple> tuples;
    if (effects.new_block == nullptr || effects.new_block->data.empty() ||
        (effects.action == RowAction::update &&
         (HeapUpdate::decode(record).flags &
          (update_flag::prefix_from_old | update_flag::suffix_from_old)) != 0)) {
        return tuples;
    }
    Cursor in(effects.new_block->data);
    tuples.reserve(effects.new_count);
    for (std::size_t index = 0; index < effects.new_count; ++index) {
        tuples.push_back(record.rmgr == RmgrId::heap2 ? LoggedTuple::decode_in_batch(in)
                                                      : LoggedTuple::decode(in));
    }
    return tuples;
}

}  // namespace walkit
