#include "libwal/load/encode/row_encoder.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/heap/heap_page.h"

namespace walkit {
namespace {

constexpr std::size_t toast_column_count = 3;
constexpr std::size_t toast_header_length = header_length_for(toast_column_count, false);
/// In the body of a TOAST row, after the header's padding.
constexpr std::size_t toast_key_position = toast_header_length - tuple_header_size;

void write_row_bitmap(std::span<const AttributeValue> values, Byte* bitmap,
                      std::size_t header_length) {
    std::fill_n(bitmap, header_length - tuple_header_size, Byte{0});
    for (std::size_t column = 0; column < values.size(); ++column) {
        bitmap[column / 8] |= static_cast<Byte>((values[column].is_null ? 0 : 1) << column % 8);
    }
}

void add_toast_chunk(RowBlock& block, ToastKey key, Bytes content, bool frozen) {
    const std::size_t size =
        toast_header_length + sizeof(ToastKey) + long_varlena_header_size + content.size();
    Byte* body = block.add(
        {size, toast_header_length, toast_column_count, infomask::has_variable_width, frozen, 0});
    body[0] = 0;
    store(body + toast_key_position, key);
    Byte* value = body + toast_key_position + sizeof(ToastKey);
    store(value, long_varlena_header(content.size()));
    copy_bytes(value + long_varlena_header_size, content);
}

}  // namespace

void EncodedRows::clear() {
    heap.clear();
    toast.clear();
    toast_id_offsets.clear();
    lines.clear();
    moved_keys.clear();
}

void RowBatch::clear() {
    for (; used_ > 0; --used_) {
        Part& last = parts_[used_ - 1];
        by_leaf_[last.leaf] = nullptr;
        last.rows.clear();
    }
    late_values.clear();
    byte_size = row_count = 0;
}

void EncodedRows::number_toast_values(Oid first) {
    std::uint32_t id = raw(first);
    for (const std::size_t offset : toast_id_offsets) {
        store(heap.data() + offset, id++);
    }
    for (const RowBlock::Row& row : toast.rows()) {
        store(toast.body(row) + toast_key_position,
              raw(first) + raw(ToastKey::of(toast, row).value));
    }
}

ToastKey ToastKey::of(const RowBlock& block, const RowBlock::Row& row) {
    return load<ToastKey>(block.body(row) + toast_key_position);
}

void RowEncoder::encode(const TargetTable& table, std::span<AttributeValue> values, bool frozen,
                        std::size_t input_size, EncodedRows& out) {
    const std::span<const Attribute> attributes = table.attributes;
    unsigned bits = 0;
    for (std::size_t column = 0; column < values.size(); ++column) {
        if (values[column].is_null) {
            bits |= infomask::has_nulls;
        } else if (attributes[column].layout.width == 0) {
            bits |= infomask::has_variable_width;
        }
    }
    const bool has_nulls = (bits & infomask::has_nulls) != 0;
    const std::size_t header_length = header_length_for(values.size(), has_nulls);
    std::size_t size = header_length + column_data_size(attributes, values);
    if (size > toast_threshold) [[unlikely]] {
        shrinker_.emplace(attributes, table.toast ? table.toast->heap->row.oid : Oid::invalid,
                          table.toast_target);
        shrinker_->shrink(values, header_length);
        bits |= shrinker_->moved().empty() ? 0 : infomask::has_external;
        size = header_length + column_data_size(attributes, values);
        if (size > max_heap_tuple_size) {
            throw DataError("the row takes {} bytes even when compressed, and a page holds {}",
                            size, max_heap_tuple_size);
        }
    }

    Byte* body = out.heap.add({size, header_length, values.size(), bits, frozen, input_size});
    body[0] = 0;
    if (has_nulls) {
        write_row_bitmap(values, body, header_length);
    }
    Byte* columns = body + header_length - tuple_header_size;
    const std::size_t start = columns - out.heap.data();
    ends_.resize(values.size());
    std::size_t at = 0;
    for (std::size_t column = 0; column < values.size(); ++column) {
        if (!values[column].is_null) {
            at = write_value(columns, at, attributes[column], values[column]);
        }
        ends_[column] = start + at;
    }
    if ((bits & infomask::has_external) != 0) [[unlikely]] {
        frozen_ = frozen;
        note_moved_values(table, out);
    }
}

void RowEncoder::note_moved_values(const TargetTable& table, EncodedRows& out) {
    for (const RowShrinker::MovedValue& moved : shrinker_->moved()) {
        out.toast_id_offsets.push_back(ends_[moved.column] - sizeof(ToastPointer) +
                                       offsetof(ToastPointer, value));
        if (table.columns[moved.column].is_key) {
            const bool is_plain =
                moved.content.size() + long_varlena_header_size == moved.pointer.plain_size;
            out.moved_keys.push_back({out.heap.rows().size() - 1,
                                      moved.column,
                                      is_plain ? VarlenaForm::plain : VarlenaForm::compressed,
                                      {moved.content.begin(), moved.content.end()}});
        }
    }
    unfinished_values_ = shrinker_->moved().size();
}

void RowEncoder::take_toast_row(EncodedRows& out) {
    const Bytes content =
        shrinker_->moved()[shrinker_->moved().size() - unfinished_values_].content;
    const Bytes rest = content.subspan(next_chunk_ * toast_chunk_size);
    const auto distance = static_cast<Oid>(out.toast_id_offsets.size() - unfinished_values_);
    add_toast_chunk(out.toast, {distance, next_chunk_++},
                    rest.first(std::min(toast_chunk_size, rest.size())), frozen_);
    if (rest.size() <= toast_chunk_size) {
        --unfinished_values_;
        next_chunk_ = 0;
    }
}

}  // namespace walkit
