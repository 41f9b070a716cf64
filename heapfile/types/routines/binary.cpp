// bytea, uuid and the bit strings.
#include "heapfile/types/routines/support.h"

namespace walkit {
namespace {

/// Takes `count` digits off the front of `text`; nothing if they are not there or exceed a byte.
std::optional<Byte> take_byte(std::string_view& text, std::size_t count, unsigned base) {
    unsigned value = 0;
    for (std::size_t at = 0; at < count; ++at) {
        if (at >= text.size() || digit_value(text[at]) >= base) {
            return std::nullopt;
        }
        value = value * base + digit_value(text[at]);
    }
    text.remove_prefix(count);
    return value <= 0xFF ? std::optional(static_cast<Byte>(value)) : std::nullopt;
}

void parse_hex_bytea(std::string_view digits, ByteVector& out) {
    while (!digits.empty()) {
        if (const auto byte = take_byte(digits, 2, 16)) {
            out.push_back(*byte);
        } else if (std::string_view(" \t\n\r").find(digits.front()) != std::string_view::npos) {
            digits.remove_prefix(1);
        } else {
            throw DataError("after \\x, bytea takes pairs of hexadecimal digits");
        }
    }
}

void parse_escaped_bytea(std::string_view text, ByteVector& out) {
    while (!text.empty()) {
        if (text.front() != '\\' || text.starts_with("\\\\")) {
            out.push_back(static_cast<Byte>(text.front()));
            text.remove_prefix(text.front() == '\\' ? 2 : 1);
            continue;
        }
        text.remove_prefix(1);
        const std::optional<Byte> byte = take_byte(text, 3, 8);
        if (!byte) {
            throw DataError(
                "in bytea, a backslash comes before another or before three octal digits");
        }
        out.push_back(*byte);
    }
}

void output_bytea(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    out.put("\\x");
    put_hex(out, payload);
}

Bytes input_bytea(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                  const InputRules& /*rules*/, ByteVector& buffer) {
    buffer.clear();
    if (text.starts_with("\\x")) {
        parse_hex_bytea(text.substr(2), buffer);
    } else {
        parse_escaped_bytea(text, buffer);
    }
    return buffer;
}

void output_uuid(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    for (const std::size_t size : {4, 2, 2, 2}) {
        put_hex(out, payload.first(size));
        out.put('-');
        payload = payload.subspan(size);
    }
    put_hex(out, payload);
}

Bytes input_uuid(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                 const InputRules& /*rules*/, ByteVector& buffer) {
    if (text.starts_with('{') && text.ends_with('}')) {
        text = text.substr(1, text.size() - 2);
    }
    std::array<Byte, 16> uuid{};
    for (std::size_t index = 0; index < uuid.size(); ++index) {
        if (index > 0 && index % 2 == 0 && text.starts_with('-')) {
            text.remove_prefix(1);
        }
        const std::optional<Byte> byte = take_byte(text, 2, 16);
        if (!byte || (index + 1 == uuid.size() && !text.empty())) {
            throw DataError("not 32 hexadecimal digits, with hyphens only between groups of four");
        }
        uuid[index] = *byte;
    }
    return keep_value(buffer, uuid);
}

struct StoredBits {
    std::size_t count;
    Bytes bytes;  ///< The first bit is the highest.

    explicit StoredBits(Bytes payload) {
        Cursor in(payload);
        count = in.read<std::uint32_t>();
        bytes = in.read_bytes((count + 7) / 8);
        in.expect_end();
    }
};

void output_bits(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    const StoredBits bits(payload);
    for (std::size_t at = 0; at < bits.count; ++at) {
        out.put((bits.bytes[at / 8] & 0x80 >> at % 8) != 0 ? '1' : '0');
    }
}

Bytes input_bits(const Type& type, std::string_view text, std::int32_t modifier,
                 const InputRules& /*rules*/, ByteVector& buffer) {
    ValueScanner in(text, "not the digits 0 and 1, nor x and hexadecimal digits");
    const std::size_t per_digit = !in.take_word("b") && in.take_word("x") ? 4 : 1;
    const std::size_t count = in.rest().size() * per_digit;
    const auto limit = static_cast<std::size_t>(modifier > 0 ? modifier : INT32_MAX - 7);
    if (count > limit || (type.oid == type_oid::bit && modifier > 0 && count < limit)) {
        throw DataError("it has {} bits, and the type holds {}", count, limit);
    }
    buffer.assign(4 + (count + 7) / 8, 0);
    store(buffer.data(), static_cast<std::uint32_t>(count));
    for (std::size_t at = 0; at < count; at += per_digit) {
        const unsigned digit = digit_value(in.next());
        in.require(digit < 1U << per_digit);
        buffer[4 + at / 8] |= static_cast<Byte>(digit << (8 - per_digit - at % 8));
    }
    return buffer;
}

int compare_bits(const Type& /*type*/, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    const StoredBits first(left);
    const StoredBits second(right);
    const int order = compare_memory(first.bytes, second.bytes);
    return order != 0 ? order : three_way(first.count, second.count);
}

}  // namespace

const TypeRoutines bytea_routines{output_bytea, input_bytea, compare_payloads, hash_payload};
const TypeRoutines mcv_list_routines{output_bytea};
const TypeRoutines uuid_routines{output_uuid, input_uuid, compare_payloads, hash_payload};
const TypeRoutines bit_routines{output_bits, input_bits, compare_bits};

}  // namespace walkit
