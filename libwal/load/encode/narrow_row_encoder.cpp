#include "libwal/load/encode/narrow_row_encoder.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/load/input/chunk_reader.h"

namespace walkit {
namespace {

/// Text is copied in pieces of this size, whatever its own.
constexpr std::size_t copy_step = 32;
static_assert(copy_step <= Chunk::readable_slack);

constexpr std::uint64_t every_byte(Byte value) {
    return std::uint64_t{value} * 0x0101010101010101;
}

/// Reads one to eight decimal digits at once. Nothing if any is not a digit.
std::optional<std::uint64_t> read_digits_at_once(Field digits) {
    // The shift drops what follows them, and puts zeros before them.
    std::uint64_t word = (load<std::uint64_t>(as_bytes(digits).data()) ^ every_byte('0'))
                         << (8 * (8 - digits.size()));
    if (((word | (word + every_byte(0x80 - 10))) & every_byte(0x80)) != 0) {
        return std::nullopt;
    }
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    return (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
}

}  // namespace

NarrowRowEncoder::NarrowRowEncoder(const TargetTable& table,
                                   std::span<const std::size_t> field_columns,
                                   const InputRules& rules, bool frozen)
    : rules_(rules), frozen_(frozen) {
    slots_.reserve(table.columns.size());
    for (const TargetColumn& column : table.columns) {
        slots_.push_back(
            {column.declared, table.attributes[slots_.size()], Shortcut::none, column.not_null});
    }
    for (std::size_t field = 0; field < field_columns.size(); ++field) {
        Slot& slot = slots_[field_columns[field]];
        slot.field = field;
        const Type& type = slot.declared.type->base();
        if (is_integer_type(type)) {
            slot.shortcut = Shortcut::digits;
            slot.longest = type.oid == type_oid::int2 ? 4 : 8;  // So that the number is in range.
        } else if ((type.oid == type_oid::text || type.oid == type_oid::varchar) &&
                   slot.attribute.storage != Storage::plain) {
            slot.shortcut = Shortcut::short_text;
            slot.longest = std::min(max_short_varlena_payload,
                                    slot.declared.character_limit().value_or(SIZE_MAX));
        }
    }
}

std::size_t NarrowRowEncoder::write_parsed(Slot& slot, Field field, Byte* columns,
                                           std::size_t at) const {
    if (field.size() > 2 * toast_threshold) {  // Too long to be worth parsing twice.
        return gave_up;
    }
    try {
        const AttributeValue value{
            slot.declared.type->input(field, slot.declared.modifier, rules_, slot.buffer), false};
        if (slot.attribute.layout.width == sizeof(std::uint64_t)) {  // Not worth a call of memcpy.
            store(columns + at, std::uint64_t{0});
            at = align_up(at, slot.attribute.layout.alignment);
            store(columns + at, load<std::uint64_t>(value.payload.data()));
            return at + sizeof(std::uint64_t);
        }
        return value_end(at, slot.attribute, value) > toast_threshold
                   ? gave_up
                   : write_value(columns, at, slot.attribute, value);
    } catch (const DataError&) {
        return gave_up;
    }
}

bool NarrowRowEncoder::write_null_bitmap(std::span<const Field> fields, Byte* bitmap) const {
    std::fill_n(bitmap, header_length_for(slots_.size(), true) - tuple_header_size, Byte{0});
    for (std::size_t column = 0; column < slots_.size(); ++column) {
        const Slot& slot = slots_[column];
        if (slot.field < fields.size() && !is_null(fields[slot.field])) {
            bitmap[column / 8] |= static_cast<Byte>(1 << column % 8);
        } else if (slot.not_null) {
            return false;
        }
    }
    return true;
}

bool NarrowRowEncoder::try_encode(std::span<const Field> fields, std::size_t input_size,
                                  RowBlock& out) {
    const std::span<Slot> slots = slots_;
    bool has_nulls = fields.size() < slots.size();
    for (const Field field : fields) {
        has_nulls = has_nulls || is_null(field);
    }
    const std::size_t header_length = header_length_for(slots.size(), has_nulls);
    Byte* const body = out.next_body(toast_threshold + max_short_varlena_payload + copy_step);
    body[0] = 0;
    if (has_nulls && !write_null_bitmap(fields, body)) {
        return false;
    }

    Byte* const columns = body + header_length - tuple_header_size;
    unsigned bits = has_nulls ? infomask::has_nulls : 0;
    std::size_t at = 0;
    for (Slot& slot : slots) {
        if (has_nulls && (slot.field >= fields.size() || is_null(fields[slot.field]))) {
            continue;
        }
        const Field field = fields[slot.field];
        const std::size_t width = slot.attribute.layout.width;
        const Shortcut shortcut = field.size() <= slot.longest ? slot.shortcut : Shortcut::none;
        bits |= width == 0 ? infomask::has_variable_width : 0;
        if (shortcut == Shortcut::short_text) {
            columns[at++] = short_varlena_header(field.size());
            for (std::size_t done = 0; done < field.size(); done += copy_step) {
                std::memcpy(columns + at + done, field.data() + done, copy_step);
            }
            at += field.size();
        } else if (const auto number = shortcut == Shortcut::digits && !field.empty()
                                           ? read_digits_at_once(field)
                                           : std::nullopt) {
            store(columns + at, std::uint64_t{0});
            at = align_up(at, width);
            store(columns + at, *number);
            at += width;
        } else {
            at = write_parsed(slot, field, columns, at);
        }
        if (header_length + at > toast_threshold) [[unlikely]] {
            return false;
        }
    }
    out.add({header_length + at, header_length, slots.size(), bits, frozen_, input_size});
    return true;
}

}  // namespace walkit
