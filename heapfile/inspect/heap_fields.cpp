#include "heapfile/inspect/heap_fields.h"

#include "heapfile/base/error.h"
#include "heapfile/catalog/row_values.h"
#include "heapfile/heap/free_space_map.h"
#include "heapfile/heap/visibility_map.h"

namespace walkit {
namespace {

constexpr std::size_t sequence_data_size = 17;

void describe_infomask(FieldList& list) {
    constexpr std::uint16_t hints =
        infomask::xmin_frozen | infomask::xmax_committed | infomask::xmax_invalid;
    list.add_bits("infomask", 2, 0xFFFFU & ~(hints | infomask::combo_command_id), Format::flags)
        .flag_names = infomask_names;
    // Each of these two bits is a hint; both together mean frozen, which is logged.
    list.add_bits("frozen", 2, infomask::xmin_frozen, Format::is_set);
    list.add_bits("hint bits", 2, hints, Format::flags, Mask::hint_bits).flag_names =
        infomask_names;
    list.add_bits("COMBOCID", 2, infomask::combo_command_id, Format::is_set, Mask::command_id);
    list.skip(2);
}

/// Returns whether the list now stands at the columns.
bool describe_row_header(Bytes row, FieldList& list) {
    if (row.size() < tuple_header_size) {
        return false;
    }
    const TupleView tuple(row);
    list.add("xmin", 4);
    list.add("xmax", 4);
    list.add("cid", 4, Format::number, Mask::command_id);
    list.add(
        "ctid", ItemPointer::stored_size, Format::address,
        tuple.ctid().offset == speculative_token_offset ? Mask::speculative_token : Mask::none);
    list.add_bits("natts", 2, infomask2::column_count_mask);
    list.add_bits("infomask2", 2, 0xFFFFU & ~infomask2::column_count_mask, Format::flags)
        .flag_names = infomask2_names;
    list.skip(2);
    describe_infomask(list);
    list.add("hoff", 1);
    if (tuple.header_length() < tuple_header_size || tuple.header_length() > row.size()) {
        return false;
    }
    list.add(tuple.has(infomask::has_nulls) ? "null bitmap" : "header padding",
             tuple.header_length() - tuple_header_size, Format::bytes);
    return true;
}

struct SequenceState {
    std::int64_t last_value;
    std::int64_t reserved;
};

std::optional<SequenceState> read_sequence_state(PageView page) {
    if (page.item_count() != 1) {
        return std::nullopt;
    }
    const LinePointer pointer = page.line_pointer(1);
    const std::size_t end = std::size_t{pointer.offset} + pointer.length;
    if (pointer.length < tuple_header_size + sequence_data_size || end > page_size) {
        return std::nullopt;
    }
    return page.get<SequenceState>(end - sequence_data_size);
}

}  // namespace

void describe_columns(TupleView row, std::span<const ColumnRow> columns, FieldList& list) {
    std::optional<RowValues> values;
    try {
        values.emplace(row, columns);
    } catch (const DataError&) {
        return;
    }
    const Byte* next = row.column_data().data();
    for (std::uint32_t index = 0; index < std::min(columns.size(), row.column_count()); ++index) {
        const ColumnRow& column = columns[index];
        const std::optional<Bytes> stored = values->stored(index);
        if (!stored) {
            list.add(column.name, 0, Format::null);
            continue;
        }
        if (stored->data() != next) {
            list.add("padding before column", stored->data() - next, Format::bytes).index =
                index + 1;
        }
        list.add(column.name, stored->size(), Format::column).column_type = column.type;
        next = stored->data() + stored->size();
    }
}

void describe_row(Bytes row, std::span<const ColumnRow> columns, FieldList& list) {
    if (describe_row_header(row, list) && !columns.empty()) {
        describe_columns(TupleView(row), columns, list);
    }
}

void describe_sequence_row(Bytes row, FieldList& list) {
    if (describe_row_header(row, list) && list.remaining() == sequence_data_size) {
        list.add("last_value", 8, Format::number, Mask::sequence_reserve);
        list.add("log_cnt", 8, Format::number, Mask::sequence_reserve);
        list.add("is_called", 1);
    }
}

bool hints_contradict(Bytes left, Bytes right) {
    if (left.size() < tuple_header_size || right.size() < tuple_header_size) {
        return false;
    }
    const auto denies = [](TupleView yes, TupleView no) {
        const bool about_xmin = yes.xmin() == no.xmin() && yes.has(infomask::xmin_committed) &&
                                !yes.is_frozen() && no.has(infomask::xmin_invalid) &&
                                !no.is_frozen();
        // XMAX_INVALID outranks XMAX_COMMITTED, and is right for a locker however that ended.
        const bool about_xmax = yes.xmax() == no.xmax() && yes.has(infomask::xmax_committed) &&
                                !yes.has(infomask::xmax_invalid) && !yes.xmax_only_locks() &&
                                no.has(infomask::xmax_invalid);
        return about_xmin || about_xmax;
    };
    return denies(TupleView(left), TupleView(right)) || denies(TupleView(right), TupleView(left));
}

void describe_visibility_map(BlockNumber map_block, std::uint32_t first_slot,
                             std::uint32_t end_slot, FieldList& list) {
    const std::uint32_t first = raw(map_block) * heap_blocks_per_visibility_page;
    for (std::uint32_t slot = first_slot; slot < end_slot; ++slot) {
        const auto at = VisibilityPosition::of(BlockNumber{slot});
        list.start(at.byte, at.byte + 1);
        list.add_bits("heap block", 1, unsigned{visibility_bit::both} << at.shift, Format::map_bits)
            .index = first + slot;
    }
}

void describe_free_space_map(FieldList& list) {
    list.add("next slot", 4);
    list.add_array("node", free_space_inner_nodes, 1, Format::number);
    list.add_array("slot", free_space_slots, 1, Format::number);
}

bool differ_by_reserve(PageView left, PageView right, std::optional<std::int64_t> step) {
    std::optional<SequenceState> logged = read_sequence_state(left);
    std::optional<SequenceState> live = read_sequence_state(right);
    if (!logged || !live) {
        return false;
    }
    if (logged->reserved != 0) {
        std::swap(logged, live);
    }
    std::int64_t lead = 0;
    if (logged->reserved != 0 || live->reserved <= 0 ||
        __builtin_sub_overflow(logged->last_value, live->last_value, &lead)) {
        return false;
    }
    return lead != 0 && lead % live->reserved == 0 && (!step || lead / live->reserved == *step);
}

}  // namespace walkit
