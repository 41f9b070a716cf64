// Character classes and letter case that do not depend on the locale.
#pragma once

#include <string>
#include <string_view>

namespace walkit {

constexpr bool is_digit(char character) {
    return character >= '0' && character <= '9';
}
constexpr bool is_space(char character) {
    return character == ' ' || (character >= '\t' && character <= '\r');
}
constexpr char to_lower(char character) {
    return character >= 'A' && character <= 'Z' ? static_cast<char>(character + ('a' - 'A'))
                                                : character;
}
constexpr bool is_letter(char character) {
    return to_lower(character) >= 'a' && to_lower(character) <= 'z';
}

/// The value of a digit in a base up to 16; for any other character, 16.
constexpr unsigned digit_value(char character) {
    if (is_digit(character)) {
        return character - '0';
    }
    const char letter = to_lower(character);
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : 16;
}

inline std::string to_lower(std::string_view text) {
    std::string lower(text);
    for (char& character : lower) {
        character = to_lower(character);
    }
    return lower;
}

constexpr bool equal_ignoring_case(std::string_view left, std::string_view right) {
    if (left.size() != right.size()) {
        return false;
    }
    for (std::size_t at = 0; at < left.size(); ++at) {
        if (to_lower(left[at]) != to_lower(right[at])) {
            return false;
        }
    }
    return true;
}

constexpr std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.front())) {
        text.remove_prefix(1);
    }
    while (!text.empty() && is_space(text.back())) {
        text.remove_suffix(1);
    }
    return text;
}

}  // namespace walkit
