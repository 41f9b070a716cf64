// Writes the parts of times in place. Each function returns the end of its text.
#pragma once

#include "heapfile/base/digits.h"

namespace walkit {

/// Enough for any date, time or interval's clock.
inline constexpr std::size_t clock_room = 80;

inline char* write_two_digits(char* at, std::uint64_t value) {
    at[0] = static_cast<char>('0' + value / 10);
    at[1] = static_cast<char>('0' + value % 10);
    return at + 2;
}

/// "07:05:00.25"; the hours may be many.
inline char* write_clock(char* at, std::uint64_t microseconds) {
    const std::uint64_t seconds = microseconds / 1'000'000;
    at = seconds < 100 * 3600 ? write_two_digits(at, seconds / 3600)
                              : write_decimal(at, seconds / 3600);
    *at = ':';
    at = write_two_digits(at + 1, seconds / 60 % 60);
    *at = ':';
    at = write_two_digits(at + 1, seconds % 60);
    if (microseconds % 1'000'000 == 0) {
        return at;
    }
    // Of eight digits the first two are zeros, and the last are in the highest bytes.
    const std::uint64_t digits = digit_words::decimal_digits(microseconds % 1'000'000);
    *at = '.';
    return digit_words::store_digits(at + 1, digits + '0' * digit_words::each_byte, 2) -
           std::countl_zero(digits) / 8;
}

}  // namespace walkit
