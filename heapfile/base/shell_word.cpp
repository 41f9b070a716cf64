#include "heapfile/base/shell_word.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/base/text_buffer.h"

namespace walkit {

std::string shell_word(std::string_view text) {
    const auto is_safe = [](char character) {
        return is_letter(character) || is_digit(character) ||
               std::string_view("_-./:=").find(character) != std::string_view::npos;
    };
    if (!text.empty() && std::ranges::all_of(text, is_safe)) {
        return std::string(text);
    }
    // Only $'...' can spell a control character.
    const bool spells = printable(text) != text;
    std::string word;
    for (const char character : text) {
        if (character == '\'') {
            word += spells ? "\\'" : "'\\''";
        } else {
            word.append(spells && character == '\\' ? 2 : 1, character);
        }
    }
    return (spells ? "$'" : "'") + printable(word) + '\'';
}

}  // namespace walkit
