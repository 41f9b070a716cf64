// The words of tsvector and tsquery.
#pragma once

#include "heapfile/types/routines/support.h"

namespace walkit {

/// The most bytes of all the words of one value.
inline constexpr std::size_t max_lexeme_bytes = (1 << 20) - 1;

inline void put_lexeme(TextBuffer& out, std::string_view lexeme) {
    const std::size_t start = out.size();
    out.put(lexeme);
    quote_tail(out, start, '\'', QuoteEscape::doubled);
}

/// Without quotes, the word ends at a blank or at one of `stops`.
inline std::string take_lexeme(ValueScanner& in, std::string_view stops) {
    std::string lexeme;
    if (in.take('\'')) {
        while (!in.take('\'') || in.peek() == '\'') {
            in.take('\\');
            lexeme += in.next();
        }
    } else {
        while (!in.at_end() && !is_space(in.peek()) &&
               stops.find(in.peek()) == std::string_view::npos) {
            in.take('\\');
            lexeme += in.next();
        }
        // Whether these blocks of Unicode hold blanks depends on the database's locale.
        for (const std::string_view start : {"\xE1\x9A", "\xE2\x80", "\xE2\x81", "\xE3\x80"}) {
            if (lexeme.find(start) != std::string::npos) {
                throw DataError("a word with Unicode's blanks or punctuation needs single quotes");
            }
        }
    }
    in.require(!lexeme.empty());
    if (lexeme.size() > 2046) {
        throw DataError("a word is longer than 2046 bytes");
    }
    return lexeme;
}

}  // namespace walkit
