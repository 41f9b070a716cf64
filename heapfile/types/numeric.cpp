#include "heapfile/types/numeric.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/base/digits.h"
#include "heapfile/base/error.h"
#include "heapfile/types/routines/number_syntax.h"
#include "heapfile/types/varlena.h"

namespace walkit {
namespace {

/// The first 16 bits of the payload. The long form has a 16-bit weight after them.
namespace numeric_header {
constexpr std::uint16_t form_mask = 0xC000;
constexpr std::uint16_t long_negative = 0x4000;
constexpr std::uint16_t long_scale_mask = 0x3FFF;
constexpr std::uint16_t short_form = 0x8000;
constexpr std::uint16_t short_negative = 0x2000;
constexpr int short_scale_shift = 7;
constexpr std::uint16_t not_a_number = 0xC000;
constexpr std::uint16_t plus_infinity = 0xD000;
constexpr std::uint16_t minus_infinity = 0xF000;
}  // namespace numeric_header

constexpr std::int64_t max_digits_before_point = 131072;

[[noreturn]] void throw_numeric_overflow() {
    throw DataError("numeric holds at most {} digits before the point and {} after it",
                    max_digits_before_point, numeric_header::long_scale_mask);
}

/// 0.DIGITS times ten to the power of `point`. The first digit is not 0; zero has no digits.
struct Decimal {
    std::string digits;
    std::int64_t point = 0;
    std::int64_t shown_scale = 0;
    bool negative = false;

    int digit_at(std::int64_t index) const {
        return index >= 0 && index < std::ssize(digits) ? digits[index] - '0' : 0;
    }

    void drop_leading_zeros() {
        const std::size_t zeros = std::min(digits.find_first_not_of('0'), digits.size());
        digits.erase(0, zeros);
        point -= static_cast<std::int64_t>(zeros);
    }

    /// Halves go away from zero.
    void round_to(std::int64_t scale) {
        shown_scale = std::max<std::int64_t>(scale, 0);
        const bool up = digit_at(point + scale) >= 5;
        digits.resize(std::clamp<std::int64_t>(point + scale, 0, std::ssize(digits)));
        if (!up) {
            return;
        }
        digits.resize(digits.find_last_not_of('9') + 1);
        if (digits.empty()) {
            digits.push_back('0');
            ++point;
        }
        ++digits.back();
    }
};

bool scan_decimal(NumberScanner& in, Decimal& number) {
    const auto keep = [&](unsigned digit) {
        number.digits.push_back(static_cast<char>('0' + digit));
    };
    number.point = static_cast<std::int64_t>(in.take_digits(10, keep));
    if (in.take('.')) {
        number.shown_scale = static_cast<std::int64_t>(in.take_digits(10, keep));
    }
    if (number.digits.empty()) {
        return false;
    }
    if (!in.take('e')) {
        return true;
    }
    in.skip_exponent_blanks();
    const std::int64_t sign = in.take_minus() ? -1 : 1;
    std::int64_t exponent = 0;
    const std::size_t count = in.take_digits(10, [&](unsigned digit) {
        exponent = exponent * 10 + digit;
        if (exponent >= INT32_MAX / 2) {
            throw_numeric_overflow();
        }
    });
    number.point += sign * exponent;
    number.shown_scale = std::max<std::int64_t>(number.shown_scale - sign * exponent, 0);
    return count > 0;
}

bool scan_other_base(NumberScanner& in, unsigned base, Decimal& number) {
    constexpr std::uint64_t limb_base = 1'000'000'000;
    std::vector<std::uint64_t> limbs;  // Lowest first.
    std::uint64_t factor = 1;
    std::uint64_t carry = 0;
    const auto multiply_and_add = [&] {
        for (std::uint64_t& limb : limbs) {
            carry += limb * factor;
            limb = carry % limb_base;
            carry /= limb_base;
        }
        for (; carry != 0; carry /= limb_base) {
            limbs.push_back(carry % limb_base);
        }
        factor = 1;
        if (std::ssize(limbs) > max_digits_before_point / 9 + 1) {
            throw_numeric_overflow();
        }
    };
    const std::size_t count = in.take_digits(base, [&](unsigned digit) {
        carry = carry * base + digit;
        factor *= base;
        if (factor > limb_base) {
            multiply_and_add();
        }
    });
    multiply_and_add();
    for (; !limbs.empty(); limbs.pop_back()) {
        number.digits += fmt::format("{:09}", limbs.back());
    }
    number.point = std::ssize(number.digits);
    return count > 0;
}

std::uint16_t short_numeric_header(bool negative, std::int64_t scale, std::int64_t weight) {
    return static_cast<std::uint16_t>(numeric_header::short_form |
                                      (negative ? numeric_header::short_negative : 0) |
                                      scale << numeric_header::short_scale_shift | (weight & 0x7F));
}

/// The quick way for the usual number, such as -12.50: one that is short, and needs no rounding.
/// False for all others, which includes every faulty one.
bool store_plain_decimal(std::string_view text, const std::optional<NumericLimits>& limits,
                         ByteVector& payload) {
    constexpr std::int64_t most_digits = 16;
    const bool negative = text.starts_with('-');
    text.remove_prefix(negative ? 1 : 0);
    std::uint64_t value = 0;
    const auto take_digits = [&] {
        std::size_t count = 0;
        for (; count < text.size() && is_digit(text[count]); ++count) {
            value = value * 10 + static_cast<Byte>(text[count] - '0');
        }
        text.remove_prefix(count);
        return static_cast<std::int64_t>(count);
    };
    const std::int64_t before = take_digits();
    text.remove_prefix(text.starts_with('.') ? 1 : 0);
    const std::int64_t after = take_digits();
    const std::int64_t scale = limits ? limits->scale : after;
    if (!text.empty() || before == 0 || before + after > most_digits || after > scale ||
        scale >= 64 || (limits && before > limits->precision - scale)) {
        return false;
    }

    // The point must fall between two groups. The lowest are left out if they are 0.
    static constexpr std::array<std::uint64_t, 4> padding{1, 1000, 100, 10};
    value *= padding[after % 4];
    std::array<std::uint16_t, 1 + most_digits / 4> groups{};
    std::size_t count = 0;
    std::int64_t weight = -((after + 3) / 4) - 1;
    for (; value != 0; value /= 10000, ++weight) {
        groups[count] = static_cast<std::uint16_t>(value % 10000);
        count += count != 0 || groups[count] != 0 ? 1 : 0;
    }
    payload.resize(2 + 2 * count);
    store(payload.data(),
          short_numeric_header(negative && count != 0, scale, count != 0 ? weight : 0));
    for (std::size_t at = 0; at < count; ++at) {
        store(&payload[2 * (count - at)], groups[at]);
    }
    return true;
}

void store_decimal(Decimal& number, ByteVector& payload) {
    number.digits.resize(number.digits.find_last_not_of('0') + 1);
    const bool zero = number.digits.empty();
    const bool negative = number.negative && !zero;
    if ((!zero && number.point > max_digits_before_point) ||
        number.shown_scale > numeric_header::long_scale_mask) {
        throw_numeric_overflow();
    }
    const std::int64_t weight =
        zero ? 0 : (number.point - 1) >> 2;  // The power of 10000, rounded down.
    if (number.shown_scale < 64 && weight >= -64 && weight < 64) {
        append_value(payload, short_numeric_header(negative, number.shown_scale, weight));
    } else {
        append_value(payload,
                     static_cast<std::uint16_t>((negative ? numeric_header::long_negative : 0) |
                                                number.shown_scale));
        append_value(payload, static_cast<std::int16_t>(weight));
    }
    for (std::int64_t at = number.point - 4 * (weight + 1); !zero && at < std::ssize(number.digits);
         at += 4) {
        append_value(payload, static_cast<std::int16_t>(
                                  number.digit_at(at) * 1000 + number.digit_at(at + 1) * 100 +
                                  number.digit_at(at + 2) * 10 + number.digit_at(at + 3)));
    }
}

}  // namespace

void parse_numeric(std::string_view text, const std::optional<NumericLimits>& limits,
                   PgVersion version, ByteVector& payload) {
    if (store_plain_decimal(text, limits, payload)) [[likely]] {
        return;
    }
    payload.clear();
    NumberScanner in(text, version);
    if (equal_ignoring_case(in.rest(), "nan")) {
        append_value(payload, numeric_header::not_a_number);
        return;
    }
    Decimal number{.negative = in.take_minus()};
    if (equal_ignoring_case(in.rest(), "inf") || equal_ignoring_case(in.rest(), "infinity")) {
        if (limits || version < PgVersion::v14) {
            throw DataError("only numeric without a precision can be infinite, from release 14");
        }
        append_value(payload, number.negative ? numeric_header::minus_infinity
                                              : numeric_header::plus_infinity);
        return;
    }
    const unsigned base = in.take_base();
    if (!(base == 10 ? scan_decimal(in, number) : scan_other_base(in, base, number)) ||
        !in.at_end()) {
        throw_not_a_number(text);
    }
    number.drop_leading_zeros();
    if (limits) {
        number.round_to(limits->scale);
        if (!number.digits.empty() && number.point > limits->precision - limits->scale) {
            throw DataError("too large: rounded, it must be less than 10^{}",
                            limits->precision - limits->scale);
        }
    }
    store_decimal(number, payload);
}

StoredNumeric::StoredNumeric(Bytes payload) {
    Cursor in(payload);
    const auto header = in.read<std::uint16_t>();
    if ((header & numeric_header::form_mask) == numeric_header::not_a_number) [[unlikely]] {
        in.expect_end();
        rank = header == numeric_header::plus_infinity    ? Rank::highest
               : header == numeric_header::minus_infinity ? Rank::lowest
                                                          : Rank::not_a_number;
        return;
    }
    const bool is_short = (header & numeric_header::short_form) != 0;
    weight = is_short ? (header & 0x3F) - (header & 0x40) : in.read<std::int16_t>();
    scale = is_short ? header >> numeric_header::short_scale_shift & 0x3F
                     : header & numeric_header::long_scale_mask;
    groups = in.read_array<std::uint16_t>(static_cast<std::uint32_t>(in.remaining() / 2));
    in.expect_end();
    if (groups.empty()) {
        weight = 0;
        return;
    }
    if (groups[0] == 0 || groups[groups.size() - 1] == 0) {
        throw DataError("a numeric value begins or ends with a digit group of zeros");
    }
    const auto sign = is_short ? numeric_header::short_negative : numeric_header::long_negative;
    rank = (header & sign) != 0 ? Rank::negative : Rank::positive;
}

void put_numeric(TextBuffer& out, Bytes payload) {
    using Rank = StoredNumeric::Rank;
    const StoredNumeric number(payload);
    if (number.rank == Rank::lowest || number.rank >= Rank::highest) [[unlikely]] {
        out.put(number.rank == Rank::lowest    ? "-Infinity"
                : number.rank == Rank::highest ? "Infinity"
                                               : "NaN");
        return;
    }
    const auto group_at = [&](std::int64_t power) -> std::uint64_t {
        const auto index = static_cast<std::size_t>(number.weight - power);
        const std::uint16_t group = index < number.groups.size() ? number.groups[index] : 0;
        if (group > 9999) [[unlikely]] {
            throw DataError("a numeric value has the impossible digit group {}", group);
        }
        return group;
    };
    const auto write_group = [&](char* at, std::int64_t power) {
        using namespace digit_words;
        return store_digits(at, decimal_digits(group_at(power)) + '0' * each_byte, 4);
    };
    const std::int64_t highest_power = std::max<std::int64_t>(number.weight, 0);
    char* at = out.room_for(4 * highest_power + number.scale + 2 * number_room);
    *at = '-';
    at = write_decimal(at + (number.rank == Rank::negative ? 1 : 0), group_at(highest_power));
    std::int64_t power = highest_power - 1;
    while (power >= 0) {
        at = write_group(at, power--);
    }
    if (number.scale > 0) {
        *at++ = '.';
        for (std::size_t done = 0; done < number.scale; done += 4) {
            write_group(at + done, power--);
        }
        at += number.scale;
    }
    if (number.weight - power < static_cast<std::int64_t>(number.groups.size())) {
        throw DataError("a numeric value has more digits than its scale");
    }
    out.keep_until(at);
}

void put_stored_numeric(TextBuffer& out, Bytes stored) {
    const Varlena value = read_varlena(stored);
    if (value.form != VarlenaForm::plain) {
        throw DataError("a number inside another value is compressed or in a TOAST table");
    }
    put_numeric(out, value.payload);
}

}  // namespace walkit
