// Booleans, integers, and the server's own counters and positions.
#include <limits>

#include "heapfile/base/digits.h"
#include "heapfile/types/routines/number_syntax.h"
#include "heapfile/types/routines/support.h"

namespace walkit {
namespace {

template <class Integer>
void output_integer(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    const auto value = load<Integer>(payload.data());
    auto magnitude = static_cast<std::uint64_t>(value);
    char* at = out.room_for(number_room + 1);
    if constexpr (std::is_signed_v<Integer>) {
        *at = '-';
        at += value < 0 ? 1 : 0;
        magnitude = value < 0 ? 0 - magnitude : magnitude;
    }
    out.keep_until(write_decimal(at, magnitude));
}

template <class Integer>
Bytes input_integer(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                    const InputRules& rules, ByteVector& buffer) {
    Integer value = 0;
    if (const auto plain = std::from_chars(text.begin(), text.end(), value);
        plain.ec == std::errc{} && plain.ptr == text.end()) {
        return keep_value(buffer, value);
    }
    NumberScanner in(text, rules.version);
    const int sign = in.take_minus() ? -1 : 1;
    const unsigned base = in.take_base();
    bool overflow = false;
    value = 0;
    const std::size_t count = in.take_digits(base, [&](unsigned digit) {
        overflow = overflow || __builtin_mul_overflow(value, base, &value) ||
                   __builtin_add_overflow(value, sign * static_cast<int>(digit), &value);
    });
    if (count == 0 || !in.at_end()) {
        throw_not_a_number(text);
    }
    if (overflow) {
        throw DataError("out of the range {} to {}", std::numeric_limits<Integer>::min(),
                        std::numeric_limits<Integer>::max());
    }
    return keep_value(buffer, value);
}

template <class Integer>
constexpr TypeRoutines integer_routines{output_integer<Integer>, input_integer<Integer>,
                                        compare_fixed<Integer>, hash_fixed<Integer>};

template <class Unsigned>
Bytes input_unsigned(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                     const InputRules& /*rules*/, ByteVector& buffer) {
    return keep_value(
        buffer, static_cast<Unsigned>(parse_unsigned(text, std::numeric_limits<Unsigned>::max())));
}

void output_boolean(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    out.put(payload[0] != 0 ? 't' : 'f');
}

Bytes input_boolean(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                    const InputRules& /*rules*/, ByteVector& buffer) {
    text = trim(text);
    const auto abbreviates = [&](std::string_view word, std::size_t least) {
        return text.size() >= least && equal_ignoring_case(text, word.substr(0, text.size()));
    };
    if (abbreviates("true", 1) || abbreviates("yes", 1) || abbreviates("on", 2) || text == "1") {
        return keep_value(buffer, Byte{1});
    }
    if (abbreviates("false", 1) || abbreviates("no", 1) || abbreviates("off", 2) || text == "0") {
        return keep_value(buffer, Byte{0});
    }
    throw DataError("not one of true, false, yes, no, on, off, 1 and 0");
}

void output_lsn(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    out.put(load<Lsn>(payload.data()));
}

Bytes input_lsn(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                const InputRules& /*rules*/, ByteVector& buffer) {
    const std::optional<Lsn> lsn = parse_lsn(text);
    if (!lsn || text.find('/') > 8 || text.size() - text.find('/') > 9) {
        throw DataError("not an LSN such as 16/B374D848");
    }
    return keep_value(buffer, *lsn);
}

/// The block's high half, its low half, and the offset.
using StoredTid = std::array<std::uint16_t, 3>;

void output_tid(const Type& type, Bytes payload, TextBuffer& out) {
    const auto tid = fixed_value<StoredTid>(type, payload);
    out.put('(', std::uint32_t{tid[0]} << 16 | tid[1], ',', tid[2], ')');
}

Bytes input_tid(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                const InputRules& /*rules*/, ByteVector& buffer) {
    ValueScanner in(text, "not a block and an offset such as (0,1)");
    in.expect('(');
    const auto block = in.take_number<std::uint32_t>();
    in.expect(',');
    in.skip_blanks();
    const auto offset = in.take_number<std::uint16_t>();
    in.expect(')');
    in.expect_end();
    return keep_value(buffer, StoredTid{static_cast<std::uint16_t>(block >> 16),
                                        static_cast<std::uint16_t>(block), offset});
}

}  // namespace

const TypeRoutines boolean_routines{output_boolean, input_boolean, compare_fixed<Byte>,
                                    hash_fixed<Byte>};
constinit const TypeRoutines int2_routines = integer_routines<std::int16_t>;
constinit const TypeRoutines int4_routines = integer_routines<std::int32_t>;
constinit const TypeRoutines int8_routines = integer_routines<std::int64_t>;
const TypeRoutines oid_routines{output_integer<std::uint32_t>, input_unsigned<std::uint32_t>,
                                compare_fixed<std::uint32_t>, hash_payload};
const TypeRoutines xid_routines{output_integer<std::uint32_t>, input_unsigned<std::uint32_t>,
                                nullptr, hash_payload};
const TypeRoutines xid8_routines{output_integer<std::uint64_t>, input_unsigned<std::uint64_t>,
                                 compare_fixed<std::uint64_t>, hash_fixed<std::int64_t>};
const TypeRoutines lsn_routines{output_lsn, input_lsn, compare_fixed<std::uint64_t>,
                                hash_fixed<std::int64_t>};
const TypeRoutines tid_routines{output_tid, input_tid, compare_fixed<StoredTid>, hash_payload};

}  // namespace walkit
