// Writes numbers as text. They are most of a dump, and their lengths cannot be predicted, so eight
// digits are worked out at once, one in each byte of a word, with no loop to mispredict.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>

#include "heapfile/base/bytes.h"

namespace walkit {
namespace digit_words {

constexpr std::uint64_t each_byte = 0x0101010101010101;
constexpr std::uint64_t nine_digits = 100'000'000;

/// `value` has at most eight digits. The first is in the lowest byte.
inline std::uint64_t decimal_digits(std::uint64_t value) {
    const std::uint64_t fours = value / 10000 | value % 10000 << 32;
    const std::uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    const std::uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const std::uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000F;
    return tens | (twos - tens * 10) << 8;
}

/// The last digit always counts.
inline int leading_zeros(std::uint64_t digits) {
    return std::countr_zero(digits | std::uint64_t{1} << 56) / 8;
}

inline char* store_digits(char* at, std::uint64_t characters, int skipped) {
    store(reinterpret_cast<Byte*>(at), characters >> (8 * skipped));
    return at + 8 - skipped;
}

/// `least_digits` is at most eight; `ten` is the letter for 10.
inline char* write_hex_word(char* at, std::uint32_t value, int least_digits, char ten) {
    std::uint64_t digits = value >> 16 | std::uint64_t{value & 0xFFFF} << 32;
    digits = (digits >> 8 | digits << 16) & 0x00FF00FF00FF00FF;
    digits = (digits >> 4 | digits << 8) & 0x0F * each_byte;
    const std::uint64_t letters = (digits + 6 * each_byte) >> 4 & each_byte;
    return store_digits(at, digits + '0' * each_byte + letters * (ten - '9' - 1),
                        std::min(leading_zeros(digits), 8 - least_digits));
}

/// For each number below 1000: its characters, and in the highest byte their count.
inline constexpr auto short_numbers = [] {
    std::array<std::uint32_t, 1000> table{};
    for (std::uint32_t value = 0; value < table.size(); ++value) {
        std::uint32_t length = 0;
        for (std::uint32_t rest = value; rest > 0 || length == 0; rest /= 10, ++length) {
            table[value] = table[value] << 8 | ('0' + rest % 10);
        }
        table[value] |= length << 24;
    }
    return table;
}();

}  // namespace digit_words

// Each function returns the end of its text. Whole words are stored, so it needs this much room,
// plus the width or the digits asked for.
inline constexpr std::size_t number_room = 24;

[[gnu::always_inline]] inline char* write_decimal(char* at, std::uint64_t value) {
    using namespace digit_words;
    if (value < short_numbers.size()) {
        const std::uint32_t entry = short_numbers[value];
        store(reinterpret_cast<Byte*>(at), entry);
        return at + (entry >> 24);
    }
    if (value >= nine_digits) {
        return std::to_chars(at, at + number_room, value).ptr;
    }
    const std::uint64_t digits = decimal_digits(value);
    return store_digits(at, digits + '0' * each_byte, leading_zeros(digits));
}

[[gnu::always_inline]] inline char* write_padded(char* at, std::uint64_t value, int width,
                                                 char fill) {
    using namespace digit_words;
    constexpr int widest_quick = 16;
    if (value >= nine_digits || width > widest_quick) {
        std::array<char, number_room> text{};
        const auto length = write_decimal(text.data(), value) - text.data();
        return std::copy_n(text.data(), length, std::fill_n(at, width - length, fill));
    }
    std::memset(at, fill, widest_quick);
    if (value < short_numbers.size()) {
        return write_decimal(at + std::max(width - static_cast<int>(short_numbers[value] >> 24), 0),
                             value);
    }
    const std::uint64_t digits = decimal_digits(value);
    const int zeros = leading_zeros(digits);
    return store_digits(at + std::max(width - 8 + zeros, 0), digits + '0' * each_byte, zeros);
}

/// `ten` is the letter for 10: 'A' or 'a'.
inline char* write_hex(char* at, std::uint64_t value, int least_digits, char ten) {
    if (value > UINT32_MAX || least_digits > 8) [[unlikely]] {
        at = std::fill_n(at, least_digits - 16, '0');
        at = digit_words::write_hex_word(at, static_cast<std::uint32_t>(value >> 32),
                                         std::min(least_digits - 8, 8), ten);
        least_digits = 8;
    }
    return digit_words::write_hex_word(at, static_cast<std::uint32_t>(value), least_digits, ten);
}

}  // namespace walkit
