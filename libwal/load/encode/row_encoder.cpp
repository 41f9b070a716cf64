#include "libwal/load/encode/row_encoder.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/heap/heap_page.h"
#include "libwal/load/input/input_layout.h"

namespace walkit {
namespace {

constexpr std::size_t toast_column_count = 3;
constexpr std::size_t toast_header_length = header_length_for(toast_column_count, false);
/// In the body of a TOAST row, after the header's padding.
constexpr std::size_t toast_key_position = toast_header_length - tuple_header_size;

std::vector<Attribute> attributes_of(const TargetTable& table) {
    std::vector<Attribute> attributes;
    for (const TargetColumn& column : table.columns) {
        attributes.push_back(column.attribute);
    }
    return attributes;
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

RowEncoder::RowEncoder(const TargetTable& table, std::span<const std::size_t> field_columns,
                       const InputRules& rules, bool frozen)
    : table_(table),
      frozen_(frozen),
      attributes_(attributes_of(table)),
      values_(attributes_.size()),
      shrinker_(attributes_, table.toast ? table.toast->heap->row.oid : Oid::invalid,
                table.toast_target) {
    for (const std::size_t column : field_columns) {
        readers_.push_back({column, ValueParser(table.columns[column].type, rules)});
    }
}

bool RowEncoder::parse_fields(std::span<const Field> fields) {
    bool has_nulls = false;
    for (std::size_t index = 0; index < fields.size(); ++index) {
        FieldReader& reader = readers_[index];
        const Field field = fields[index];
        if (is_null(field)) {
            const TargetColumn& column = table_.columns[reader.column];
            if (column.not_null) {
                throw DataError("column \"{}\" is NOT NULL, but has no value", column.name);
            }
            values_[reader.column] = {};
            has_nulls = true;
            continue;
        }
        try {
            values_[reader.column] = {reader.parser.parse(field), false};
        } catch (const DataError& error) {
            const TargetColumn& column = table_.columns[reader.column];
            throw DataError("column \"{}\" ({}), value {}: {}", column.name, to_string(column.type),
                            quote_value(field), error.what());
        }
    }
    return has_nulls;
}

void RowEncoder::encode(std::span<const Field> fields, std::size_t input_size, EncodedRows& out) {
    const bool has_nulls = parse_fields(fields) || fields.size() < values_.size();
    const std::size_t header_length = header_length_for(values_.size(), has_nulls);
    std::size_t size = header_length + column_data_size(attributes_, values_);
    bool has_external = false;
    if (size > toast_threshold) [[unlikely]] {
        shrinker_.shrink(values_, header_length);
        has_external = !shrinker_.moved().empty();
        size = header_length + column_data_size(attributes_, values_);
        if (size > max_heap_tuple_size) {
            throw DataError("the row takes {} bytes even when compressed, and a page holds {}",
                            size, max_heap_tuple_size);
        }
    }
    unsigned bits =
        (has_nulls ? infomask::has_nulls : 0) | (has_external ? infomask::has_external : 0);
    for (std::size_t column = 0; column < values_.size(); ++column) {
        bits |= !values_[column].is_null && attributes_[column].layout.width == 0
                    ? infomask::has_variable_width
                    : 0;
    }

    Byte* body = out.heap.add({size, header_length, values_.size(), bits, frozen_, input_size});
    body[0] = 0;
    if (has_nulls) {
        write_null_bitmap(body, header_length);
    }
    Byte* columns = body + header_length - tuple_header_size;
    std::size_t at = 0;
    for (std::size_t column = 0; column < values_.size(); ++column) {
        at = values_[column].is_null
                 ? at
                 : write_value(columns, at, attributes_[column], values_[column]);
    }
    if (has_external) [[unlikely]] {
        note_toast_pointers(columns, out);
    }
}

void RowEncoder::write_null_bitmap(Byte* bitmap, std::size_t header_length) const {
    std::fill_n(bitmap, header_length - tuple_header_size, Byte{0});
    for (std::size_t column = 0; column < values_.size(); ++column) {
        bitmap[column / 8] |= static_cast<Byte>((values_[column].is_null ? 0 : 1) << column % 8);
    }
}

void RowEncoder::note_toast_pointers(const Byte* columns, EncodedRows& out) {
    for (const RowShrinker::MovedValue& moved : shrinker_.moved()) {
        const std::size_t pointer_end =
            column_data_size(attributes_, std::span(values_).first(moved.column + 1));
        const Byte* id =
            columns + pointer_end - sizeof(ToastPointer) + offsetof(ToastPointer, value);
        out.toast_id_offsets.push_back(id - out.heap.data());
    }
    unfinished_values_ = shrinker_.moved().size();
}

void RowEncoder::take_toast_row(EncodedRows& out) {
    const Bytes content = shrinker_.moved()[shrinker_.moved().size() - unfinished_values_].content;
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
