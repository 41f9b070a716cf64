#include "libwal/rows/row_text.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/types/builtin_types.h"
#include "heapfile/types/identifier.h"

namespace walkit {
namespace {

using Sixteen = Byte __attribute__((vector_size(16)));

/// Copies the text if it has no control character, neither of two others and, unless that is
/// allowed, nothing beyond ASCII. Most text is like that, so sixteen bytes are tested at a time.
template <Byte first, Byte second, bool ascii_only = false>
[[gnu::always_inline]] inline bool put_if_ordinary(std::string_view text, TextBuffer& out) {
    const std::size_t size = text.size();
    const Byte* const from = as_bytes(text).data();
    Byte* const to = reinterpret_cast<Byte*>(out.room_for(size));
    Sixteen special{};
    const auto test = [&](Sixteen bytes) {
        special |= reinterpret_cast<Sixteen>((bytes < ' ') | (bytes == first) | (bytes == second));
        special |= bytes & static_cast<Byte>(ascii_only ? 0x80 : 0);
    };
    if (size >= 16) {
        for (std::size_t at = 0; at < size; at += 16) {
            const std::size_t start = std::min(at, size - 16);
            const auto bytes = load<Sixteen>(from + start);
            store(to + start, bytes);
            test(bytes);
        }
    } else if (size >= 8) {
        const std::array halves{load<std::uint64_t>(from), load<std::uint64_t>(from + size - 8)};
        store(to, halves[0]);
        store(to + size - 8, halves[1]);
        test(std::bit_cast<Sixteen>(halves));
    } else {
        for (std::size_t at = 0; at < size; ++at) {
            const Byte byte = to[at] = from[at];
            if (byte < ' ' || byte == first || byte == second || (ascii_only && byte >= 0x80)) {
                return false;
            }
        }
    }
    const auto found = std::bit_cast<std::array<std::uint64_t, 2>>(special);
    if ((found[0] | found[1]) != 0) {
        return false;
    }
    out.keep_until(reinterpret_cast<char*>(to + size));
    return true;
}

void refuse_zero_byte(std::string_view text) {
    if (text.find('\0') != std::string_view::npos) {
        throw DataError("the text has a zero byte");
    }
}

/// The letter that follows a backslash in place of the character; 0 if there is none.
char escape_letter(char character, std::string_view characters, std::string_view letters) {
    const std::size_t index = characters.find(character);
    return index == std::string_view::npos ? '\0' : letters[index];
}

void put_quoted(std::string_view text, char quote, TextBuffer& out) {
    char* at = out.room_for(2 * text.size() + 2);
    *at++ = quote;
    for (const char character : text) {
        *at = quote;
        at += character == quote ? 1 : 0;
        *at++ = character;
    }
    *at++ = quote;
    out.keep_until(at);
}

}  // namespace

void put_copy_text(std::string_view text, TextBuffer& out) {
    if (put_if_ordinary<'\\', '\\'>(text, out)) [[likely]] {
        return;
    }
    refuse_zero_byte(text);
    char* at = out.room_for(2 * text.size());
    for (const char character : text) {
        const bool may_need_escape = static_cast<Byte>(character) < ' ' || character == '\\';
        const char letter =
            may_need_escape ? escape_letter(character, "\\\b\f\n\r\t\v", "\\bfnrtv") : '\0';
        if (letter != '\0') {
            *at++ = '\\';
        }
        *at++ = letter != '\0' ? letter : character;
    }
    out.keep_until(at);
}

void put_csv_field(std::string_view text, bool is_alone, TextBuffer& out) {
    // Without quotes these would be a null, and the end of the data.
    const bool is_ambiguous = text.empty() || (is_alone && text == "\\.");
    if (!is_ambiguous && put_if_ordinary<',', '"'>(text, out)) [[likely]] {
        return;
    }
    refuse_zero_byte(text);
    if (is_ambiguous || std::ranges::any_of(text, [](char character) {
            return character == ',' || character == '"' || character == '\n' || character == '\r';
        })) {
        put_quoted(text, '"', out);
    } else {
        out.put(text);
    }
}

bool looks_like_formula(std::string_view text) {
    const std::size_t first = text.find_first_not_of(' ');
    return first != std::string_view::npos &&
           std::string_view("=+-@\t\r\n").find(text[first]) != std::string_view::npos;
}

std::string sql_literal(std::string_view text) {
    refuse_zero_byte(text);
    TextBuffer out;
    put_quoted(text, '\'', out);
    return std::string(out.view());
}

std::string sql_table_name(const QualifiedName& name, PgVersion version) {
    return sql_identifier(name.schema, version) + '.' + sql_identifier(name.relation, version);
}

DeclaredType sql_base_type(DeclaredType declared) {
    while (declared.type->form == TypeForm::domain) {
        declared = {declared.type->element, declared.type->base_modifier};
    }
    return declared;
}

std::string sql_equal(std::string_view column, std::string_view value, const Type& type) {
    const Type& base = type.base();
    // The operators of all enums do not take a domain over one.
    const std::string cast =
        &base != &type && base.form == TypeForm::enumeration ? "::" + base.sql_name() : "";
    const bool has_own_operator = base.form == TypeForm::base && !base.extension.empty();
    return fmt::format(
        "{}{} {} {}", column, cast,
        has_own_operator ? fmt::format("OPERATOR({}.=)", sql_identifier(base.schema, base.version))
                         : "=",
        value);
}

std::string sql_identical(std::string_view column, std::string_view value, const Type& type) {
    if (type.form == TypeForm::base && type.equal_means_identical && !type.is_collatable) {
        return fmt::format("{} IS NOT DISTINCT FROM {}", column, value);
    }
    return fmt::format(R"({}::text COLLATE "C" IS NOT DISTINCT FROM {}::text)", column, value);
}

std::string sql_comment(std::string_view text) {
    return text.empty() ? "--\n" : fmt::format("-- {}\n", printable(text));
}

std::string sql_settings(const TextEncoding& encoding) {
    return fmt::format(
        "SET client_encoding = '{}';\n"
        "SET standard_conforming_strings = on;\n"
        "SET search_path = pg_catalog, pg_temp;\n"
        "SET DateStyle = ISO; SET IntervalStyle = postgres; SET TimeZone = 'UTC';\n"
        "SET extra_float_digits = 3; SET bytea_output = hex; SET lc_monetary = '{}';\n"
        "SET xmloption = content; SET array_nulls = on; SET row_security = off;\n",
        encoding.name, sql_type_settings().money_locale);
}

TypeSettings sql_type_settings() {
    return {.is_for_script = true, .money_locale = "C"};
}

std::string_view Utf8Writer::convert(std::string_view text) {
    if (std::ranges::none_of(text,
                             [](char character) { return static_cast<Byte>(character) >= 0x80; })) {
        return text;
    }
    if (encoding_.width == CharacterWidth::utf8 || encoding_.name == "SQL_ASCII") {
        if (find_invalid_text(text, CharacterWidth::utf8) != std::string_view::npos) {
            throw DataError("the text is not valid UTF-8");
        }
        return text;
    }
    if (encoding_.iconv_name.empty()) {
        throw DataError("text in {} cannot be converted to UTF-8", encoding_.name);
    }
    if (!recoder_) {
        recoder_.emplace(encoding_, utf8_encoding);
    }
    converted_.resize(text.size() * Recoder::most_growth);
    const Recoder::Progress done = recoder_->convert(as_bytes(text), converted_);
    if (done.stop != Recoder::Stop::at_end || !done.disputed.empty()) {
        throw DataError("the text has a character of {} with no sure equivalent in UTF-8",
                        encoding_.name);
    }
    return as_text(Bytes(converted_).first(done.written));
}

void Utf8Writer::put_json_string(std::string_view text, TextBuffer& out) {
    out.put('"');
    if (!put_if_ordinary<'"', '\\', true>(text, out)) {
        refuse_zero_byte(text);
        for (const char character : convert(text)) {
            const bool is_control = static_cast<Byte>(character) < ' ';
            if (!is_control && character != '"' && character != '\\') {
                out.put(character);
            } else if (const char letter = escape_letter(character, "\"\\\n\r\t", "\"\\nrt")) {
                out.put('\\', letter);
            } else {
                out.put("\\u", LowerHex{static_cast<Byte>(character), 4});
            }
        }
    }
    out.put('"');
}

void put_hexadecimal(Bytes bytes, TextBuffer& out) {
    find_builtin_type(type_oid::bytea, PgVersion::newest)->output(bytes, out);
}

}  // namespace walkit
