// The types that store an oid and show a name: enums, reg* and aclitem.
#include <algorithm>

#include "heapfile/types/routines/support.h"
#include "heapfile/types/type_lookups.h"

namespace walkit {
namespace {

std::size_t place_of_label(const Type& type, Bytes payload) {
    const Oid label = fixed_value<Oid>(type, payload);
    const auto found = type.lookups->places.find(label);
    if (found == type.lookups->places.end()) {
        throw DataError("enum {} has no label with the oid {}", printable(type.sql_name()), label);
    }
    return found->second;
}

/// Invalid if the text stands for no object, or for several.
Oid oid_named(const Type& type, std::string_view text) {
    const auto found = type.lookups->oids.find(text);
    return found != type.lookups->oids.end() ? found->second : Oid::invalid;
}

void output_enum(const Type& type, Bytes payload, TextBuffer& out) {
    out.put(std::string_view(type.labels[place_of_label(type, payload)].text));
}

Bytes input_enum(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                 const InputRules& /*rules*/, ByteVector& buffer) {
    const Oid label = oid_named(type, text);
    if (label == Oid::invalid) {
        throw DataError("not a label of enum {}", printable(type.sql_name()));
    }
    return keep_value(buffer, label);
}

int compare_enum(const Type& type, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    return three_way(place_of_label(type, left), place_of_label(type, right));
}

/// For operators a hyphen would be a name.
std::string_view text_of_no_object(const Type& type) {
    return type.name.starts_with("regoper") ? "0" : "-";
}

void output_object_name(const Type& type, Bytes payload, TextBuffer& out) {
    const Oid object = load<Oid>(payload.data());
    if (const auto found = type.lookups->names.find(object); found != type.lookups->names.end()) {
        out.put(std::string_view(found->second));
    } else if (object == Oid::invalid) {
        out.put(text_of_no_object(type));
    } else {
        out.put(object);
    }
}

Bytes input_object_name(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                        const InputRules& /*rules*/, ByteVector& buffer) {
    if (text == text_of_no_object(type)) {
        return keep_value(buffer, Oid::invalid);
    }
    if (!text.empty() && std::all_of(text.begin(), text.end(), is_digit)) {
        return keep_value(buffer, static_cast<Oid>(parse_unsigned(text, UINT32_MAX)));
    }
    const Oid object = oid_named(type, text);
    if (object == Oid::invalid) {
        throw DataError("not the name of exactly one object, spelled as the server prints it");
    }
    return keep_value(buffer, object);
}

/// A letter for each bit.
std::string_view privilege_letters(PgVersion version) {
    return std::string_view("arwdDxtXUCTcsAm")
        .substr(0, version >= PgVersion::v17   ? 15
                   : version >= PgVersion::v15 ? 14
                                               : 12);
}

bool is_role_character(char character) {
    return is_letter(character) || is_digit(character) || character == '_';
}

void put_role(TextBuffer& out, const Type& type, Oid role) {
    const auto found = type.lookups->names.find(role);
    if (found == type.lookups->names.end()) {
        out.put(role);
        return;
    }
    const std::string& name = found->second;
    const bool quoted = !std::all_of(name.begin(), name.end(), is_role_character);
    out.put(quoted ? "\"" : "");
    for (const char character : name) {
        out.put(character, character == '"' ? "\"" : "");
    }
    out.put(quoted ? "\"" : "");
}

/// After the grantee and the grantor come the privileges and then the grant options, in 16 bits
/// each, or 32 from release 16.
void output_aclitem(const Type& type, Bytes payload, TextBuffer& out) {
    Cursor in(payload);
    const auto [grantee, grantor] = in.read<std::array<Oid, 2>>();
    const auto read_bits = [&]() -> std::uint32_t {
        return payload.size() == 12 ? in.read<std::uint16_t>() : in.read<std::uint32_t>();
    };
    const std::uint32_t privileges = read_bits();
    const std::uint32_t options = read_bits();
    if (grantee != Oid::invalid) {
        put_role(out, type, grantee);
    }
    out.put('=');
    const std::string_view letters = privilege_letters(type.version);
    for (std::size_t bit = 0; bit < letters.size(); ++bit) {
        out.put(letters.substr(bit, privileges >> bit & 1), (options >> bit & 1) != 0 ? "*" : "");
    }
    out.put('/');
    put_role(out, type, grantor);
}

Oid take_role(ValueScanner& in, const Type& type) {
    std::string name(in.take_while(is_role_character));
    if (name.empty() && in.take('"')) {
        while (!in.take('"') || in.peek() == '"') {
            name += in.next();
        }
    } else {
        in.require(name != "group" && name != "user");  // The server takes them for keywords.
    }
    const Oid role = oid_named(type, name);
    if (role == Oid::invalid) {
        throw DataError("there is no role \"{}\"", printable(name));
    }
    return role;
}

Bytes input_aclitem(const Type& type, std::string_view text, std::int32_t /*modifier*/,
                    const InputRules& /*rules*/, ByteVector& buffer) {
    ValueScanner in(trim(text), "not a grant such as alice=r*w/postgres");
    keep_value(buffer, in.peek() == '=' ? Oid::invalid : take_role(in, type));
    in.expect('=');
    std::array<std::uint32_t, 2> bits{};
    while (!in.take('/')) {
        const std::size_t bit = privilege_letters(type.version).find(in.next());
        in.require(bit != std::string_view::npos);
        bits[0] |= 1U << bit;
        bits[1] |= (in.take('*') ? 1U : 0U) << bit;
    }
    append_value(buffer, take_role(in, type));
    in.expect_end();
    if (type.layout.width == 12) {
        append_value(buffer, bits[1] << 16 | bits[0]);
    } else {
        append_value(buffer, bits);
    }
    return buffer;
}

}  // namespace

const TypeRoutines enum_routines{output_enum, input_enum, compare_enum, hash_payload};
const TypeRoutines object_name_routines{output_object_name, input_object_name,
                                        compare_fixed<std::uint32_t>, hash_payload};
const TypeRoutines aclitem_routines{output_aclitem, input_aclitem};

}  // namespace walkit
