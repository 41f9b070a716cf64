// The types that are stored as their text.
#include "heapfile/types/routines/support.h"
#include "heapfile/types/type_modifier.h"

namespace walkit {
namespace {

constexpr std::size_t name_width = 64;
constexpr std::size_t max_declared_characters = 10 << 20;

Bytes input_text(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                 const InputRules& /*rules*/, ByteVector& /*buffer*/) {
    return as_bytes(text);
}

template <bool Pads>
Bytes input_limited_text(const Type& /*type*/, std::string_view text, std::int32_t modifier,
                         const InputRules& rules, ByteVector& buffer) {
    const auto limit = static_cast<std::size_t>(std::int64_t{modifier} - modifier_bias);
    if (modifier < modifier_bias || (!Pads && text.size() <= limit)) {
        return as_bytes(text);
    }
    const TextPrefix kept = text_prefix(text, limit, rules.encoding.width);
    if (text.find_first_not_of(' ', kept.bytes) != std::string_view::npos) {
        throw DataError("longer than {} characters", limit);
    }
    const Bytes value = as_bytes(text.substr(0, kept.bytes));
    if (!Pads || kept.characters == limit) {
        return value;
    }
    if (limit > max_declared_characters) {
        throw DataError("type character cannot have the length {}", limit);
    }
    buffer.assign(value.size() + limit - kept.characters, ' ');
    copy_bytes(buffer.data(), value);
    return buffer;
}

std::string_view without_padding(Bytes payload) {
    const std::string_view text = as_text(payload);
    return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::string_view up_to_nul(Bytes payload) {
    const std::string_view text = as_text(payload);
    return text.substr(0, text.find('\0'));
}

template <std::string_view (*TextOf)(Bytes)>
int compare_text(const Type& /*type*/, Bytes left, Bytes right, const TextOrder* collation) {
    return collation != nullptr ? collation->compare(TextOf(left), TextOf(right))
                                : TextOf(left).compare(TextOf(right));
}

template <std::string_view (*TextOf)(Bytes)>
std::uint64_t hash_text(const Type& /*type*/, Bytes payload, std::uint64_t seed) {
    return hash_memory(as_bytes(TextOf(payload)), seed);
}

int compare_citext(const Type& /*type*/, Bytes left, Bytes right, const TextOrder* collation) {
    if (collation == nullptr) {
        return to_lower(as_text(left)).compare(to_lower(as_text(right)));
    }
    return collation->compare(collation->lower(as_text(left)), collation->lower(as_text(right)));
}

void output_name(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    out.put(up_to_nul(payload));
}

Bytes input_name(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                 const InputRules& rules, ByteVector& buffer) {
    std::size_t size = std::min(text.size(), name_width - 1);
    while (rules.encoding.width == CharacterWidth::utf8 && size > 0 && size < text.size() &&
           (text[size] & 0xC0) == 0x80) {
        --size;
    }
    buffer.assign(name_width, 0);
    copy_bytes(buffer.data(), as_bytes(text.substr(0, size)));
    return buffer;
}

void output_single_char(const Type& type, Bytes payload, TextBuffer& out) {
    const unsigned byte = payload[0];
    if (byte >= 0x80 && type.version >= PgVersion::v15) {
        out.put('\\', byte >> 6, byte >> 3 & 7, byte & 7);
    } else {
        out.put(up_to_nul(payload));
    }
}

Bytes input_single_char(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                        const InputRules& /*rules*/, ByteVector& buffer) {
    unsigned octal = 0;
    if (type.version >= PgVersion::v15 && text.size() == 4 && text.front() == '\\' &&
        std::from_chars(text.begin() + 1, text.end(), octal, 8).ptr == text.end()) {
        return keep_value(buffer, static_cast<Byte>(octal));
    }
    return keep_value(buffer, text.empty() ? '\0' : text.front());
}

/// Takes ` name = "value"` off the front of an XML declaration, if it comes next.
std::optional<std::string_view> take_xml_attribute(std::string_view& text, std::string_view name) {
    ValueScanner in(text, "an XML declaration is damaged");
    in.skip_blanks();
    if (!in.take(name)) {
        return std::nullopt;
    }
    in.skip_blanks();
    in.expect('=');
    in.skip_blanks();
    const std::string_view quote = in.take_count(1);
    const std::string_view value = in.take_until(quote);
    in.require(in.take(quote));
    text = in.rest();
    return value;
}

/// The server drops the encoding from a declaration, and all of one that then says nothing.
void output_xml(const Type& type, Bytes payload, TextBuffer& out) {
    std::string_view text = as_text(payload);
    if (text.starts_with("<?xml") && text.size() > 5 && is_space(text[5])) {
        text.remove_prefix(5);
        const auto version = take_xml_attribute(text, "version");
        take_xml_attribute(text, "encoding");
        const auto standalone = take_xml_attribute(text, "standalone");
        text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
        if (!version || !text.starts_with("?>")) {
            throw_damaged(type, "its declaration cannot be read");
        }
        text.remove_prefix(2);
        if (*version != "1.0" || standalone) {
            out.put("<?xml version=\"", *version, '"');
            if (standalone) {
                out.put(" standalone=\"", *standalone, '"');
            }
            out.put("?>", text);
            return;
        }
    }
    out.put(text.substr(text.starts_with('\n') ? 1 : 0));
}

}  // namespace

const TypeRoutines text_routines{output_verbatim, input_text, compare_text<as_text>, hash_payload};
const TypeRoutines varchar_routines{output_verbatim, input_limited_text<false>,
                                    compare_text<as_text>, hash_payload};
const TypeRoutines bpchar_routines{output_verbatim, input_limited_text<true>,
                                   compare_text<without_padding>, hash_text<without_padding>};
const TypeRoutines name_routines{output_name, input_name, compare_text<up_to_nul>,
                                 hash_text<up_to_nul>};
// Its hash depends on whether the server's processor has signed characters.
const TypeRoutines single_char_routines{output_single_char, input_single_char, compare_fixed<Byte>};
const TypeRoutines citext_routines{output_verbatim, input_text, compare_citext};
const TypeRoutines refcursor_routines{output_verbatim, input_text};
const TypeRoutines node_tree_routines{output_verbatim};
const TypeRoutines xml_routines{output_xml};

}  // namespace walkit
