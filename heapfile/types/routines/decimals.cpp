// numeric and money.
#include "heapfile/types/numeric.h"
#include "heapfile/types/routines/support.h"
#include "heapfile/types/type_lookups.h"

namespace walkit {
namespace {

void output_numeric(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    put_numeric(out, payload);
}

Bytes input_numeric(const Type& /*type*/, std::string_view text, std::int32_t modifier,
                    const InputRules& rules, ByteVector& buffer) {
    parse_numeric(text, NumericLimits::of(modifier), rules.version, buffer);
    return buffer;
}

int compare_numeric(const Type& /*type*/, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    const StoredNumeric first(left);
    const StoredNumeric second(right);
    if (first.rank != second.rank) {
        return three_way(first.rank, second.rank);
    }
    int order = three_way(first.weight, second.weight);
    const std::size_t common = std::min(first.groups.size(), second.groups.size());
    for (std::size_t at = 0; order == 0 && at < common; ++at) {
        order = three_way(first.groups[at], second.groups[at]);
    }
    order = order != 0 ? order : three_way(first.groups.size(), second.groups.size());
    return first.rank == StoredNumeric::Rank::negative ? -order : order;
}

std::uint64_t hash_numeric(const Type& /*type*/, Bytes payload, std::uint64_t seed) {
    const StoredNumeric number(payload);
    if (number.groups.empty()) {
        return number.rank == StoredNumeric::Rank::zero ? seed - 1 : seed;
    }
    return hash_memory(number.groups.bytes(), seed) ^ static_cast<std::uint64_t>(number.weight);
}

void output_money(const Type& type, Bytes payload, TextBuffer& out) {
    const MoneyFormat& format = type.lookups->money;
    const auto amount = load<std::int64_t>(payload.data());
    const auto bits = static_cast<std::uint64_t>(amount);
    std::array<char, 24> room{};
    const std::string_view digits(
        room.data(), std::to_chars(room.begin(), room.end(), amount < 0 ? 0 - bits : bits).ptr);
    const MoneyFormat::Frame& frame = amount < 0 ? format.negative : format.positive;
    out.put(std::string_view(frame.before));
    // `left` counts this digit and those after it.
    for (std::size_t left = std::max(digits.size(), format.decimals + 1); left > 0;) {
        out.put(left <= digits.size() ? digits[digits.size() - left] : '0');
        --left;
        if (left == format.decimals && left > 0) {
            out.put(format.point);
        } else if (left > format.decimals && (left - format.decimals) % format.group_size == 0) {
            out.put(std::string_view(format.separator));
        }
    }
    out.put(std::string_view(frame.after));
}

Bytes input_money(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                  const InputRules& /*rules*/, ByteVector& buffer) {
    const MoneyFormat& format = type.lookups->money;
    ValueScanner in(text, "not an amount as the database's lc_monetary writes it");
    const auto skip_symbol = [&] {
        in.skip_blanks();
        in.take(format.symbol);
        in.skip_blanks();
    };
    skip_symbol();
    const bool bracketed = in.take('(');
    bool negative = bracketed || in.take(format.minus);
    const bool has_sign = negative || in.take(format.plus);
    skip_symbol();

    std::string digits(in.take_while(is_digit));
    // The server skips a separator anywhere, and so would take 1,50 for 150.
    while (!digits.empty() && in.rest().size() > format.separator.size() &&
           is_digit(in.rest()[format.separator.size()]) && in.take(format.separator)) {
        const std::string_view group = in.take_while(is_digit);
        in.require(group.size() == format.group_size);
        digits += group;
    }
    std::string fraction(in.take(format.point) ? in.take_while(is_digit) : "");
    in.require(!digits.empty() || !fraction.empty());
    fraction.resize(format.decimals + 1, '0');
    digits += fraction;
    const bool rounds_up = digits.back() >= '5';
    digits.back() = '.';

    skip_symbol();
    if (!has_sign) {
        negative = in.take(format.minus);
    }
    skip_symbol();
    in.require(!bracketed || in.take(')'));
    in.expect_end();

    std::uint64_t size = 0;
    const std::uint64_t most = std::uint64_t{INT64_MAX} + (negative ? 1 : 0) - (rounds_up ? 1 : 0);
    if (std::from_chars(digits.data(), digits.data() + digits.size(), size).ec ==
            std::errc::result_out_of_range ||
        size > most) {
        throw DataError("out of range");
    }
    size += rounds_up ? 1 : 0;
    return keep_value(buffer, negative ? 0 - size : size);
}

}  // namespace

const TypeRoutines numeric_routines{output_numeric, input_numeric, compare_numeric, hash_numeric};
const TypeRoutines money_routines{output_money, input_money, compare_fixed<std::int64_t>};

}  // namespace walkit
