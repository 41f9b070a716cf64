#include "heapfile/index/btree_key.h"

#include <algorithm>

namespace walkit {
namespace {

/// A longer value, its header included, is compressed if its storage allows.
constexpr std::size_t longest_uncompressed_key = 510;

bool is_worth_compressing(const Attribute& attribute, const AttributeValue& value) {
    return value.payload.size() + long_varlena_header_size > longest_uncompressed_key &&
           attribute.layout.width == 0 && value.form == VarlenaForm::plain &&
           (attribute.storage == Storage::extended || attribute.storage == Storage::main);
}

/// Writes what fits in max_btree_tuple_size, and returns where the value ends in any case.
std::size_t write_key_value(Byte* out, std::size_t at, const KeyColumn& column,
                            const AttributeValue& value) {
    if (column.is_c_string) [[unlikely]] {
        const Bytes text(value.payload.begin(), std::ranges::find(value.payload, Byte{0}));
        if (at + text.size() < max_btree_tuple_size) {
            *copy_bytes(out + at, text) = 0;
        }
        return at + text.size() + 1;
    }
    if (is_worth_compressing(column.attribute, value)) [[unlikely]] {
        ByteVector packed;
        if (compress_value(value.payload, column.attribute.compression, packed)) {
            return write_key_value(out, at, column, {packed, false, VarlenaForm::compressed});
        }
    }
    const std::size_t end = value_end(at, column.attribute, value);
    return end <= max_btree_tuple_size ? write_value(out, at, column.attribute, value) : end;
}

/// The same, without a call for most values.
[[gnu::always_inline]] inline std::size_t write_usual_value(Byte* out, std::size_t at,
                                                            const KeyColumn& column,
                                                            const AttributeValue& value) {
    const TypeLayout layout = column.attribute.layout;
    if ((layout.width == 4 || layout.width == 8) && at + 16 <= max_btree_tuple_size) {
        store(out + at, std::uint64_t{0});
        at = align_up(at, layout.alignment);
        store(out + at, layout.width == 4 ? load<std::uint32_t>(value.payload.data())
                                          : load<std::uint64_t>(value.payload.data()));
        return at + layout.width;
    }
    return write_key_value(out, at, column, value);
}

template <class ValueOf>
std::size_t form_tuple(const BtreeKey& key, std::size_t count, const ValueOf& value_of,
                       ItemPointer address, Byte* out) {
    std::uint32_t present = 0;
    for (std::size_t index = 0; index < count; ++index) {
        present |= std::uint32_t{!value_of(index).is_null} << index;
    }
    std::size_t info = 0;
    std::size_t at = IndexTuple::header_size;
    if (present != (std::uint64_t{1} << count) - 1) {
        info = index_tuple_info::has_nulls;
        store(out + at, std::uint64_t{present});
        at += KeyReader::null_bitmap_size;
    }
    for (std::size_t index = 0; index < count; ++index) {
        if (const AttributeValue& value = value_of(index); !value.is_null) {
            const KeyColumn& column = key.columns[index];
            info |= column.attribute.layout.width == 0 ? index_tuple_info::has_variable_widths : 0;
            at = write_usual_value(out, at, column, value);
        }
    }
    const std::size_t size = max_align(at);
    if (size > max_btree_tuple_size) [[unlikely]] {
        throw DataError("its entry in index \"{}\" would take {} bytes, and the limit is {}",
                        key.index_name, size, max_btree_tuple_size);
    }
    store(out + at, std::uint64_t{0});
    address.store_to(out);
    store(out + IndexTuple::info_position, static_cast<std::uint16_t>(info | size));
    return size;
}

[[gnu::noinline]] int compare_compressed(const KeyColumn& column, const AttributeValue& left,
                                         const AttributeValue& right) {
    ByteVector left_bytes;
    ByteVector right_bytes;
    return column.compare(plain_payload(left, left_bytes), plain_payload(right, right_bytes));
}

}  // namespace

int KeyColumn::compare(Bytes left, Bytes right) const {
    switch (order) {
        case KeyOrder::signed_integer:
        case KeyOrder::unsigned_integer: {
            const std::uint64_t first = integer_rank(left.data());
            const std::uint64_t second = integer_rank(right.data());
            return int{first > second} - int{first < second};
        }
        case KeyOrder::bytes:
            return as_text(significant_part(left)).compare(as_text(significant_part(right)));
        case KeyOrder::collated:
            return collation->compare(as_text(significant_part(left)),
                                      as_text(significant_part(right)));
        case KeyOrder::by_type:
            return ordering_type->compare(left, right, collation);
        case KeyOrder::unknown:
            break;
    }
    throw Error("the order of index column \"{}\" is unknown", name);
}

AttributeValue KeyReader::next_unusual(const KeyColumn& column) {
    Cursor in(tuple_);
    in.skip(at_);
    if (column.is_c_string) {
        const std::string_view text = in.read_c_string();
        at_ = in.position();
        return {as_bytes(text), false};
    }
    in.align(column.attribute.layout.alignment);
    at_ = in.position();
    const Varlena value = read_varlena(in.read_rest());
    if (value.form == VarlenaForm::external) {
        throw DataError("an index tuple holds a TOAST pointer");
    }
    at_ += value.size;
    return {value.payload, false, value.form};
}

std::size_t BtreeKey::form(std::span<const AttributeValue> row, ItemPointer address,
                           Byte* out) const {
    const auto value_of = [&](std::size_t index) -> const AttributeValue& {
        return row[columns[index].table_column.value()];
    };
    // Most indexes are on one integer.
    if (const std::size_t width = columns[0].attribute.layout.width;
        columns.size() == 1 && (width == 4 || width == 8) && !value_of(0).is_null) {
        constexpr std::uint16_t size = IndexTuple::header_size + sizeof(std::uint64_t);
        const Byte* const value = value_of(0).payload.data();
        address.store_to(out);
        store(out + IndexTuple::info_position, size);
        store(out + IndexTuple::header_size,
              width == 4 ? load<std::uint32_t>(value) : load<std::uint64_t>(value));
        return size;
    }
    return form_tuple(*this, columns.size(), value_of, address, out);
}

KeyDifference BtreeKey::compare(Bytes left, Bytes right, std::size_t count) const {
    KeyReader left_values(left);
    KeyReader right_values(right);
    for (std::size_t index = 0; index < count; ++index) {
        const KeyColumn& column = columns[index];
        const AttributeValue first = left_values.next(column);
        const AttributeValue second = right_values.next(column);
        if (first.is_null || second.is_null) [[unlikely]] {
            if (first.is_null != second.is_null) {
                return {first.is_null == column.nulls_first ? -1 : 1, index};
            }
            continue;
        }
        const int order = first.form == VarlenaForm::plain && second.form == VarlenaForm::plain
                              ? column.compare(first.payload, second.payload)
                              : compare_compressed(column, first, second);
        if (order != 0) {
            return {(order < 0) != column.descending ? -1 : 1, index};
        }
    }
    return {0, count};
}

bool BtreeKey::precedes(Bytes left, Bytes right) const {
    const int order = compare(left, right, key_count).order;
    return order != 0 ? order < 0
                      : ItemPointer::load_from(left.data()) < ItemPointer::load_from(right.data());
}

bool BtreeKey::has_same_image(Bytes left, Bytes right) const {
    // In a tuple of this size, all that follows the heap address fits in two loads.
    constexpr std::size_t info = IndexTuple::info_position;
    constexpr std::size_t data = IndexTuple::header_size;
    if (left.size() == data + sizeof(std::uint64_t) && right.size() == left.size() &&
        load<std::uint16_t>(&left[info]) == load<std::uint16_t>(&right[info]) &&
        load<std::uint64_t>(&left[data]) == load<std::uint64_t>(&right[data])) {
        return true;
    }
    KeyReader left_values(left);
    KeyReader right_values(right);
    ByteVector left_bytes;
    ByteVector right_bytes;
    for (std::size_t index = 0; index < key_count; ++index) {
        const AttributeValue first = left_values.next(columns[index]);
        const AttributeValue second = right_values.next(columns[index]);
        if (first.is_null != second.is_null || as_text(plain_payload(first, left_bytes)) !=
                                                   as_text(plain_payload(second, right_bytes))) {
            return false;
        }
    }
    return true;
}

bool BtreeKey::has_null_key(Bytes tuple) const {
    KeyReader values(tuple);
    for (std::size_t index = 0; index < key_count; ++index) {
        if (values.next(columns[index]).is_null) {
            return true;
        }
    }
    return false;
}

ByteVector BtreeKey::separator(const BtreeLeafTuple& left, const BtreeLeafTuple& right) const {
    const KeyDifference difference = compare(left.key, right.key, key_count);
    const std::size_t kept = std::min(difference.column + 1, key_count);
    ByteVector pivot(right.key.begin(), right.key.end());
    ItemPointer address = ItemPointer::load_from(pivot.data());
    if (kept < columns.size()) {
        std::vector<AttributeValue> values(kept);
        KeyReader reader(right.key);
        for (std::size_t index = 0; index < kept; ++index) {
            values[index] = reader.next(columns[index]);
        }
        const auto value_of = [&](std::size_t index) -> const AttributeValue& {
            return values[index];
        };
        pivot.resize(room_to_form);
        pivot.resize(form_tuple(*this, kept, value_of, address, pivot.data()));
    }
    address.offset = static_cast<OffsetNumber>(kept);
    if (difference.order == 0) {
        address.offset |= btree_pivot_has_address;
        pivot.resize(max_align(pivot.size()) + max_align(ItemPointer::stored_size));
        copy_bytes(&pivot[pivot.size() - ItemPointer::stored_size],
                   left.addresses.last(ItemPointer::stored_size));
    }
    address.store_to(pivot.data());
    Byte* const info = &pivot[IndexTuple::info_position];
    store(info,
          static_cast<std::uint16_t>((load<std::uint16_t>(info) & ~index_tuple_info::size_mask) |
                                     index_tuple_info::method_bit | pivot.size()));
    return pivot;
}

std::string BtreeKey::describe(Bytes tuple) const {
    constexpr std::size_t longest_shown = 200;
    std::string names;
    std::string texts;
    KeyReader values(tuple);
    for (std::size_t index = 0; index < key_count; ++index) {
        const KeyColumn& column = columns[index];
        const AttributeValue value = values.next(column);
        ByteVector expanded;
        TextBuffer text;
        if (value.is_null) {
            text.put("null");
        } else if (column.is_c_string) {
            text.put(as_text(value.payload));
        } else if (column.type->can(TypeOperation::output)) {
            column.type->output(plain_payload(value, expanded), text);
        } else {
            text.put("(a value of type ", column.type->name, ")");
        }
        const std::string_view comma = index == 0 ? "" : ", ";
        names.append(comma).append(column.name);
        texts.append(comma).append(text.view().substr(0, longest_shown));
        texts.append(text.size() > longest_shown ? "..." : "");
    }
    return fmt::format("({})=({})", names, texts);
}

}  // namespace walkit
