// The encodings that a database's text may have.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace walkit {

enum class CharacterWidth : std::uint8_t { one_byte, utf8, other };

struct TextEncoding {
    std::string_view name;        ///< PostgreSQL's.
    std::string_view iconv_name;  ///< Empty if there is no conversion: SQL_ASCII, MULE_INTERNAL.
    CharacterWidth width;
};

inline constexpr TextEncoding utf8_encoding{"UTF8", "UTF-8", CharacterWidth::utf8};

/// By the number in pg_database.
std::optional<TextEncoding> find_encoding(std::int32_t number);
/// By either name; letter case and punctuation do not count. Knows UTF-16 as well.
std::optional<TextEncoding> find_encoding(std::string_view name);

/// The position of the first byte that the server would refuse, or npos. `width` is not `other`.
std::size_t find_invalid_text(std::string_view text, CharacterWidth width);

/// The bytes that the first `count` characters of valid text take, and how many there are.
struct TextPrefix {
    std::size_t bytes;
    std::size_t characters;
};
TextPrefix text_prefix(std::string_view text, std::size_t count, CharacterWidth width);

}  // namespace walkit
