#include "heapfile/catalog/expression/decimal.h"

#include <algorithm>
#include <vector>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

/// Decimal digits from the lowest, without leading zeros; none for 0.
using Magnitude = std::vector<int>;

constexpr int largest_numeric_scale = 16383;
/// A product and a quotient take time by the square of this.
constexpr std::size_t longest_factor = 4000;

void drop_leading_zeros(Magnitude& digits) {
    while (!digits.empty() && digits.back() == 0) {
        digits.pop_back();
    }
}

/// Brings sums and differences of digits back into 0 to 9. The total is not negative.
Magnitude carried(Magnitude digits) {
    int carry = 0;
    for (int& digit : digits) {
        const int sum = digit + carry;
        digit = (sum % 10 + 10) % 10;
        carry = (sum - digit) / 10;
    }
    for (; carry > 0; carry /= 10) {
        digits.push_back(carry % 10);
    }
    drop_leading_zeros(digits);
    return digits;
}

bool is_smaller(const Magnitude& left, const Magnitude& right) {
    return left.size() != right.size() ? left.size() < right.size()
                                       : std::lexicographical_compare(left.rbegin(), left.rend(),
                                                                      right.rbegin(), right.rend());
}

Magnitude added(Magnitude left, const Magnitude& right, int sign) {
    left.resize(std::max(left.size(), right.size()));
    for (std::size_t at = 0; at < right.size(); ++at) {
        left[at] += sign * right[at];
    }
    return carried(std::move(left));
}

/// Leaves the remainder in `dividend`.
Magnitude divided(Magnitude& dividend, const Magnitude& divisor) {
    if (divisor.empty()) {
        throw DataError("division by zero");
    }
    Magnitude quotient(dividend.size());
    Magnitude rest;
    for (std::size_t at = dividend.size(); at-- > 0;) {
        rest.insert(rest.begin(), dividend[at]);
        drop_leading_zeros(rest);
        for (; !is_smaller(rest, divisor); ++quotient[at]) {
            rest = added(std::move(rest), divisor, -1);
        }
    }
    dividend = std::move(rest);
    drop_leading_zeros(quotient);
    return quotient;
}

struct ExactDecimal {
    Magnitude digits;
    int scale = 0;
    bool is_negative = false;

    static ExactDecimal read(std::string_view text) {
        if (text.ends_with("Infinity")) {
            throw DataError("walkit does not calculate with a numeric infinity");
        }
        ExactDecimal number{.is_negative = text.starts_with('-')};
        for (auto next = text.rbegin(); next != text.rend() && *next != '-'; ++next) {
            if (*next == '.') {
                number.scale = static_cast<int>(number.digits.size());
            } else {
                number.digits.push_back(*next - '0');
            }
        }
        drop_leading_zeros(number.digits);
        return number;
    }

    void set_scale(int wanted) {
        if (wanted >= scale) {
            digits.insert(digits.begin(), digits.empty() ? 0 : wanted - scale, 0);
        } else {
            const auto dropped = static_cast<std::size_t>(scale - wanted);
            digits.resize(std::max(digits.size(), dropped + 1));
            digits[dropped] += digits[dropped - 1] >= 5 ? 1 : 0;
            digits.erase(digits.begin(), digits.begin() + scale - wanted);
            digits = carried(std::move(digits));
        }
        scale = wanted;
    }

    std::string text() const {
        const auto fraction = static_cast<std::size_t>(scale);
        std::string result = is_negative && !digits.empty() ? "-" : "";
        for (std::size_t at = std::max(digits.size(), fraction + 1); at-- > 0;) {
            result += static_cast<char>('0' + (at < digits.size() ? digits[at] : 0));
            result += at == fraction && at != 0 ? "." : "";
        }
        return result;
    }

    /// As stored, in base 10000: the place of the first digit, and that digit.
    std::pair<int, int> leading_group() const {
        const int exponent = static_cast<int>(digits.size()) - 1 - scale;
        const int place = digits.empty() ? 0 : exponent >> 2;
        int group = 0;
        for (int at = static_cast<int>(digits.size()) - 1;
             !digits.empty() && at >= scale + 4 * place; --at) {
            group = group * 10 + (at >= 0 ? digits[at] : 0);
        }
        return {place, group};
    }
};

ExactDecimal decimal_sum(ExactDecimal left, ExactDecimal right) {
    if (is_smaller(left.digits, right.digits)) {
        std::swap(left, right);
    }
    left.digits =
        added(std::move(left.digits), right.digits, left.is_negative == right.is_negative ? 1 : -1);
    return left;
}

ExactDecimal decimal_product(const ExactDecimal& left, const ExactDecimal& right) {
    Magnitude sums(left.digits.size() + right.digits.size());
    for (std::size_t one = 0; one < left.digits.size(); ++one) {
        for (std::size_t other = 0; other < right.digits.size(); ++other) {
            sums[one + other] += left.digits[one] * right.digits[other];
        }
    }
    ExactDecimal product{carried(std::move(sums)), left.scale + right.scale,
                         left.is_negative != right.is_negative};
    product.set_scale(std::min(product.scale, largest_numeric_scale));
    return product;
}

/// A quotient has about 16 significant digits, and no fewer decimals than an operand.
ExactDecimal decimal_quotient(ExactDecimal left, const ExactDecimal& right) {
    const auto [left_place, left_group] = left.leading_group();
    const auto [right_place, right_group] = right.leading_group();
    const int place = left_place - right_place - (left_group <= right_group ? 1 : 0);
    const int scale = std::min(std::max({16 - 4 * place, left.scale, right.scale}), 1000);
    left.set_scale(std::max(left.scale, scale + 1 + right.scale));
    ExactDecimal quotient{divided(left.digits, right.digits), left.scale - right.scale,
                          left.is_negative != right.is_negative};
    quotient.set_scale(scale);
    return quotient;
}

}  // namespace

std::string calculate_decimal(std::string_view left, char operation, std::string_view right) {
    if (left == "NaN" || right == "NaN") {
        return "NaN";
    }
    if (operation != '+' && operation != '-' &&
        std::max(left.size(), right.size()) > longest_factor) {
        throw DataError("walkit multiplies and divides only numbers of up to {} characters",
                        longest_factor);
    }
    ExactDecimal one = ExactDecimal::read(left);
    ExactDecimal other = ExactDecimal::read(right);
    if (operation == '*') {
        return decimal_product(one, other).text();
    }
    if (operation == '/') {
        return decimal_quotient(std::move(one), other).text();
    }
    one.set_scale(std::max(one.scale, other.scale));
    other.set_scale(one.scale);
    if (operation == '%') {
        divided(one.digits, other.digits);
        return one.text();
    }
    other.is_negative = other.is_negative != (operation == '-');
    return decimal_sum(std::move(one), std::move(other)).text();
}

std::string round_decimal(std::string_view number, int scale) {
    if (number == "NaN" || number.ends_with("Infinity")) {
        return std::string(number);
    }
    ExactDecimal rounded = ExactDecimal::read(number);
    rounded.set_scale(scale);
    rounded.set_scale(std::max(scale, 0));
    return rounded.text();
}

}  // namespace walkit
