#include "heapfile/types/value_input.h"

#include <cerrno>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "heapfile/base/error.h"
#include "heapfile/types/date_input.h"
#include "heapfile/types/number_syntax.h"
#include "heapfile/types/numeric.h"

namespace walkit {
namespace {

template <class Integer>
Integer parse_integer(std::string_view text, PgVersion version) {
    Integer value = 0;
    if (const auto plain = std::from_chars(text.begin(), text.end(), value);
        plain.ec == std::errc{} && plain.ptr == text.end()) {
        return value;
    }
    NumberScanner in(text, version);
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
    return value;
}

template <class Float>
Float parse_float(std::string_view text) {
    Float value = 0;
    if (const auto plain = std::from_chars(text.begin(), text.end(), value);
        plain.ec == std::errc{} && plain.ptr == text.end() && std::isnormal(value)) {
        return value;
    }
    // The server leaves the rarer spellings to the C library too.
    static const locale_t c_locale = newlocale(LC_ALL_MASK, "C", nullptr);
    const std::string terminated(trim(text));
    char* end = nullptr;
    errno = 0;
    if constexpr (std::is_same_v<Float, float>) {
        value = strtof_l(terminated.c_str(), &end, c_locale);
    } else {
        value = strtod_l(terminated.c_str(), &end, c_locale);
    }
    if (terminated.empty() || end != terminated.c_str() + terminated.size()) {
        throw_not_a_number(text);
    }
    if (errno == ERANGE && (value == 0 || std::isinf(value))) {
        throw DataError("out of range");
    }
    return value;
}

Byte parse_boolean(std::string_view text) {
    text = trim(text);
    const auto abbreviates = [&](std::string_view word, std::size_t least) {
        return text.size() >= least && equal_ignoring_case(text, word.substr(0, text.size()));
    };
    if (abbreviates("true", 1) || abbreviates("yes", 1) || abbreviates("on", 2) || text == "1") {
        return 1;
    }
    if (abbreviates("false", 1) || abbreviates("no", 1) || abbreviates("off", 2) || text == "0") {
        return 0;
    }
    throw DataError("not one of true, false, yes, no, on, off, 1 and 0");
}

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

std::array<Byte, 16> parse_uuid(std::string_view text) {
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
    return uuid;
}

}  // namespace

Bytes ValueParser::fit_characters(std::string_view text) {
    const bool pads = type_.kind == TypeKind::character && character_limit_ != SIZE_MAX;
    if (text.size() <= character_limit_ && !pads) {
        return as_bytes(text);
    }
    const TextPrefix kept = text_prefix(text, character_limit_, rules_->encoding.width);
    if (text.find_first_not_of(' ', kept.bytes) != std::string_view::npos) {
        throw DataError("longer than {} characters", character_limit_);
    }
    const Bytes value = as_bytes(text.substr(0, kept.bytes));
    if (!pads || kept.characters == character_limit_) {
        return value;
    }
    variable_.assign(value.size() + character_limit_ - kept.characters, ' ');
    copy_bytes(variable_.data(), value);
    return variable_;
}

Bytes ValueParser::parse(std::string_view text) {
    switch (type_.kind) {
        case TypeKind::smallint:
            return keep(parse_integer<std::int16_t>(text, rules_->version));
        case TypeKind::integer:
            return keep(parse_integer<std::int32_t>(text, rules_->version));
        case TypeKind::bigint:
            return keep(parse_integer<std::int64_t>(text, rules_->version));
        case TypeKind::boolean:
            return keep(parse_boolean(text));
        case TypeKind::real:
            return keep(parse_float<float>(text));
        case TypeKind::double_precision:
            return keep(parse_float<double>(text));
        case TypeKind::uuid:
            return keep(parse_uuid(text));
        case TypeKind::date:
            return keep(parse_date(text, *rules_));
        case TypeKind::timestamp:
        case TypeKind::timestamptz:
            return keep(parse_timestamp(text, type_, *rules_));
        case TypeKind::numeric:
            parse_numeric(text, NumericLimits::of(type_), rules_->version, variable_);
            return variable_;
        case TypeKind::bytea:
            variable_.clear();
            if (text.starts_with("\\x")) {
                parse_hex_bytea(text.substr(2), variable_);
            } else {
                parse_escaped_bytea(text, variable_);
            }
            return variable_;
        case TypeKind::varchar:
        case TypeKind::character:
            return fit_characters(text);
        case TypeKind::text:
            break;
    }
    return as_bytes(text);
}

}  // namespace walkit
