// Composites. A value is a tuple, whose header has a length and a type in place of transactions.
#include <utility>

#include "heapfile/types/routines/support.h"
#include "heapfile/types/stored_value.h"
#include "heapfile/types/type_lookups.h"
#include "heapfile/types/varlena.h"

namespace walkit {
namespace {

/// Places in the payload, which lacks the header's first four bytes.
namespace composite_at {
constexpr std::size_t type = 4;
constexpr std::size_t position = 8;
constexpr std::size_t field_count = 14;
constexpr std::size_t flags = 16;
constexpr std::size_t header_length = 18;
constexpr std::size_t bitmap = 19;
}  // namespace composite_at

constexpr unsigned composite_has_nulls = 1;
constexpr unsigned composite_has_varlenas = 2;
constexpr unsigned composite_is_marked = 0x0C00;
constexpr std::uint16_t composite_is_versioned = 0xFFFC;  // In place of an offset.

class FieldWalk {
public:
    FieldWalk(const Type& type, Bytes payload) : type_(type) {
        Cursor in = cursor_at(payload, composite_at::type);
        require_sound(in.read<Oid>() == type.oid, type, "it is of another type");
        in.skip(composite_at::field_count - composite_at::position);
        stored_count_ = in.read<std::uint16_t>() & 0x7FF;
        const bool has_nulls = (in.read<std::uint16_t>() & composite_has_nulls) != 0;
        const std::size_t header_length = in.read<Byte>();
        present_ = in.read_bytes(has_nulls ? (stored_count_ + 7) / 8 : 0);
        in.skip(header_length - long_varlena_header_size - in.position());
        data_ = Cursor(in.read_rest());
    }

    /// The payload of the next field, dropped or not; nothing for a null.
    std::optional<Bytes> next() {
        const std::size_t index = done_++;
        const TypeField& field = type_.fields[index];
        if (index >= stored_count_) {
            if (field.has_missing_value && field.declared.type != nullptr) {
                throw DataError(
                    "a value of type {} is older than its field {}, which has a default",
                    printable(type_.sql_name()), printable(field.name));
            }
            return std::nullopt;
        }
        if (!present_.empty() && (present_[index / 8] >> index % 8 & 1) == 0) {
            return std::nullopt;
        }
        return inline_payload(take_stored_value(data_, field.layout), field.layout, expanded_);
    }

private:
    const Type& type_;
    std::size_t stored_count_ = 0;
    std::size_t done_ = 0;
    Bytes present_;
    Cursor data_{Bytes()};
    ByteVector expanded_;
};

void output_composite(const Type& type, Bytes payload, TextBuffer& out) {
    FieldWalk values(type, payload);
    std::string_view lead;
    const std::size_t start = out.size();
    out.put('(');
    for (const TypeField& field : type.fields) {
        const std::optional<Bytes> value = values.next();
        if (field.declared.type == nullptr) {
            continue;
        }
        out.put(lead);
        lead = ",";
        if (value) {
            put_member(out, *field.declared.type, *value, "(),");
            limit_text(out.size() - start);
        }
    }
    out.put(')');
}

Bytes input_composite(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                      const InputRules& rules, ByteVector& buffer) {
    ValueScanner in(text, R"(not a row such as (1,"a b",), with one value for each field)");
    in.skip_blanks();
    in.expect('(');
    ByteVector present((type.fields.size() + 7) / 8);
    ByteVector scratch;
    std::string member;
    unsigned flags = 0;
    bool is_first = true;
    buffer.clear();
    for (std::size_t index = 0; index < type.fields.size(); ++index) {
        const TypeField& field = type.fields[index];
        const bool is_dropped = field.declared.type == nullptr;
        in.require(is_dropped || std::exchange(is_first, false) || in.take(','));
        if (is_dropped || !in.take_member(",)", member)) {
            flags |= composite_has_nulls;
            continue;
        }
        present[index / 8] |= static_cast<Byte>(1 << index % 8);
        flags |= field.layout.width == 0 ? composite_has_varlenas : 0;
        try {
            append_stored_value(
                buffer, field.declared.type->input(member, field.declared.modifier, rules, scratch),
                field.layout, field.storage, 0);
        } catch (Error& error) {
            error.add_context(fmt::format("field \"{}\"", printable(field.name)));
            throw;
        }
    }
    in.expect(')');
    in.expect_end();

    present.resize((flags & composite_has_nulls) != 0 ? present.size() : 0);
    const std::size_t header_length =
        max_align(long_varlena_header_size + composite_at::bitmap + present.size());
    buffer.insert(buffer.begin(), header_length - long_varlena_header_size, 0);
    Byte* const header = buffer.data();
    store(header, std::int32_t{-1});  // No modifier.
    store(header + composite_at::type, type.oid);
    store(header + composite_at::position, BlockNumber::invalid);
    // Newer minor releases, such as 15.20, refuse a value that is older than one of its fields.
    if (const std::optional<std::uint64_t> version = type.lookups->row_version) {
        flags |= composite_is_marked;
        store(header, static_cast<std::uint32_t>(*version));
        store(header + composite_at::position,
              std::array{static_cast<std::uint16_t>(*version >> 48),
                         static_cast<std::uint16_t>(*version >> 32), composite_is_versioned});
    }
    store(header + composite_at::field_count, static_cast<std::uint16_t>(type.fields.size()));
    store(header + composite_at::flags, static_cast<std::uint16_t>(flags));
    store(header + composite_at::header_length, static_cast<Byte>(header_length));
    copy_bytes(header + composite_at::bitmap, present);
    return buffer;
}

int compare_composites(const Type& type, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    FieldWalk first(type, left);
    FieldWalk second(type, right);
    for (const TypeField& field : type.fields) {
        const std::optional<Bytes> one = first.next();
        const std::optional<Bytes> other = second.next();
        if (field.declared.type != nullptr) {
            if (const int order = compare_nullable(*field.declared.type, one, other, nullptr);
                order != 0) {
                return order;
            }
        }
    }
    return 0;
}

}  // namespace

const TypeRoutines composite_routines{output_composite, input_composite, compare_composites};

}  // namespace walkit
