#include "heapfile/types/text_encoding.h"

#include <algorithm>
#include <array>

#include "heapfile/base/ascii.h"
#include "heapfile/base/bytes.h"

namespace walkit {
namespace {

constexpr TextEncoding narrow(std::string_view name, std::string_view iconv_name) {
    return {name, iconv_name, CharacterWidth::one_byte};
}
constexpr TextEncoding wide(std::string_view name, std::string_view iconv_name) {
    return {name, iconv_name, CharacterWidth::other};
}

/// In the order of the server's numbers, up to KOI8U. The rest are for input files only.
constexpr std::size_t database_encoding_count = 35;
constexpr std::array encodings{
    narrow("SQL_ASCII", ""),
    wide("EUC_JP", "EUC-JP-MS"),
    wide("EUC_CN", "EUC-CN"),
    wide("EUC_KR", "EUC-KR"),
    wide("EUC_TW", "EUC-TW"),
    wide("EUC_JIS_2004", "EUC-JISX0213"),
    utf8_encoding,
    wide("MULE_INTERNAL", ""),
    narrow("LATIN1", "ISO-8859-1"),
    narrow("LATIN2", "ISO-8859-2"),
    narrow("LATIN3", "ISO-8859-3"),
    narrow("LATIN4", "ISO-8859-4"),
    narrow("LATIN5", "ISO-8859-9"),
    narrow("LATIN6", "ISO-8859-10"),
    narrow("LATIN7", "ISO-8859-13"),
    narrow("LATIN8", "ISO-8859-14"),
    narrow("LATIN9", "ISO-8859-15"),
    narrow("LATIN10", "ISO-8859-16"),
    narrow("WIN1256", "WINDOWS-1256"),
    narrow("WIN1258", "WINDOWS-1258"),
    narrow("WIN866", "CP866"),
    narrow("WIN874", "WINDOWS-874"),
    narrow("KOI8R", "KOI8-R"),
    narrow("WIN1251", "WINDOWS-1251"),
    narrow("WIN1252", "WINDOWS-1252"),
    narrow("ISO_8859_5", "ISO-8859-5"),
    narrow("ISO_8859_6", "ISO-8859-6"),
    narrow("ISO_8859_7", "ISO-8859-7"),
    narrow("ISO_8859_8", "ISO-8859-8"),
    narrow("WIN1250", "WINDOWS-1250"),
    narrow("WIN1253", "WINDOWS-1253"),
    narrow("WIN1254", "WINDOWS-1254"),
    narrow("WIN1255", "WINDOWS-1255"),
    narrow("WIN1257", "WINDOWS-1257"),
    narrow("KOI8U", "KOI8-U"),
    wide("SJIS", "CP932"),
    wide("BIG5", "BIG5"),
    wide("GBK", "GBK"),
    wide("UHC", "UHC"),
    wide("GB18030", "GB18030"),
    wide("UTF16", "UTF-16"),
    wide("UTF16LE", "UTF-16LE"),
    wide("UTF16BE", "UTF-16BE"),
};

std::string encoding_key(std::string_view name) {
    std::string key = to_lower(name);
    std::erase_if(key,
                  [](char character) { return !is_letter(character) && !is_digit(character); });
    return key.starts_with("cp125") ? "win" + key.substr(2) : key;
}

constexpr bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

/// The length of the multi-byte character that `text` starts with, or 0 if it is not one.
std::size_t utf8_sequence_length(std::string_view text) {
    const auto lead = static_cast<Byte>(text[0]);
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length < 2 || length > 4 || length > text.size()) {
        return 0;
    }
    std::uint32_t code = lead & 0x7FU >> length;
    for (const char byte : text.substr(1, length - 1)) {
        if (!continues_character(byte)) {
            return 0;
        }
        code = code << 6 | (byte & 0x3F);
    }
    constexpr std::array<std::uint32_t, 5> least_code{0, 0, 0x80, 0x800, 0x10000};
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least_code[length] && code <= 0x10FFFF && !surrogate ? length : 0;
}

}  // namespace

std::optional<TextEncoding> find_encoding(std::int32_t number) {
    if (static_cast<std::size_t>(number) >= database_encoding_count) {
        return std::nullopt;
    }
    return encodings[number];
}

std::optional<TextEncoding> find_encoding(std::string_view name) {
    const std::string key = encoding_key(name);
    for (const TextEncoding& encoding : encodings) {
        if (!key.empty() &&
            (key == encoding_key(encoding.name) || key == encoding_key(encoding.iconv_name))) {
            return encoding;
        }
    }
    return std::nullopt;
}

std::size_t find_invalid_text(std::string_view text, CharacterWidth width) {
    const std::size_t first_nul = text.find('\0');
    if (width != CharacterWidth::utf8) {
        return first_nul;
    }
    text = text.substr(0, first_nul);
    const Byte* bytes = as_bytes(text).data();
    for (std::size_t at = 0; at < text.size();) {
        if (text.size() - at >= 8 && (load<std::uint64_t>(bytes + at) & 0x8080808080808080) == 0) {
            at += 8;
        } else if (bytes[at] < 0x80) {
            ++at;
        } else if (const std::size_t length = utf8_sequence_length(text.substr(at))) {
            at += length;
        } else {
            return at;
        }
    }
    return first_nul;
}

TextPrefix text_prefix(std::string_view text, std::size_t count, CharacterWidth width) {
    if (width != CharacterWidth::utf8) {
        return {std::min(text.size(), count), std::min(text.size(), count)};
    }
    TextPrefix prefix{0, 0};
    for (; prefix.bytes < text.size(); ++prefix.bytes) {
        if (!continues_character(text[prefix.bytes])) {
            if (prefix.characters == count) {
                break;
            }
            ++prefix.characters;
        }
    }
    return prefix;
}

}  // namespace walkit
