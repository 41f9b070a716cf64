// An SQL type: how its values are stored, printed, read, ordered and hashed.
//
// A "payload" is a value as the server stores it, detoasted and without a length header. It need
// not be aligned, and it is not trusted: what cannot be a value of the type throws DataError.
#pragma once

#include <array>
#include <memory>

#include "heapfile/base/bytes.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/types/input_rules.h"
#include "heapfile/types/type_layout.h"

namespace walkit {

struct Type;
struct TypeLookups;

enum class TypeForm : std::uint8_t {
    base,
    array,
    range,
    multirange,
    composite,
    enumeration,
    domain
};

enum class TypeOperation : std::uint8_t { output, input, comparison, hash };

/// What a type's comparison comes down to, for a sort that wants to do without the call.
enum class TypeOrder : std::uint8_t {
    other,
    signed_integer,    ///< Of the layout's width: also dates, times and money.
    unsigned_integer,  ///< Of the layout's width: boolean, "char", oid, xid8 and pg_lsn.
    bytes,             ///< As memcmp, and then the shorter first: bytea, uuid and MAC addresses.
    text,              ///< The whole payload under the collation: text and varchar.
};

/// A deterministic collation. Where none is given, text is ordered and folded as in the C locale.
class TextOrder {
public:
    virtual ~TextOrder() = default;

    /// Negative, zero or positive; zero only for equal bytes.
    virtual int compare(std::string_view left, std::string_view right) const = 0;
    /// SQL's lower() under the database's default collation, which citext applies first.
    virtual std::string lower(std::string_view text) const = 0;
};

/// The functions of one row of the table of types. Call them through Type.
struct TypeRoutines {
    void (*output)(const Type&, Bytes, TextBuffer&) = nullptr;
    Bytes (*input)(const Type&, std::string_view, std::int32_t, const InputRules&,
                   ByteVector&) = nullptr;
    int (*compare)(const Type&, Bytes, Bytes, const TextOrder*) = nullptr;
    std::uint64_t (*hash)(const Type&, Bytes, std::uint64_t) = nullptr;
};

/// How a modifier shows in a type's name.
enum class ModifierStyle : std::uint8_t {
    number,
    characters,
    numeric,
    seconds,
    interval,
    postgis,
    unknown
};

/// A type with its modifier (atttypmod), as a column or a field has it.
struct DeclaredType {
    const Type* type = nullptr;
    std::int32_t modifier = -1;

    /// For varchar and char, and domains over them: the most characters, if limited.
    std::optional<std::size_t> character_limit() const;
};

struct TypeField {
    std::string name;
    DeclaredType declared;  ///< No type if the field was dropped.
    TypeLayout layout{};
    char storage = 'p';
    bool has_missing_value = false;
};

struct EnumLabel {
    Oid oid{};
    std::string text;
};

/// Handed out only as const, by builtin_types.h and TypeCatalog, so any thread may use it.
struct Type {
    Oid oid{};
    std::string schema;
    std::string name;       ///< As in pg_type: "int4".
    std::string extension;  ///< Empty unless it is a base type that an extension made.
    TypeForm form = TypeForm::base;
    TypeLayout layout{};
    char storage = 'p';  ///< typstorage.
    bool is_collatable = false;
    TypeOrder order = TypeOrder::other;

    /// An array's element, a range's subtype, a multirange's range or a domain's base.
    const Type* element = nullptr;
    std::int32_t base_modifier = -1;  ///< What a domain gives its base.
    std::vector<TypeField> fields;    ///< A composite's, dropped ones included.
    std::vector<EnumLabel> labels;    ///< An enum's, in its order.

    /// The output is ASCII and never empty, and has no control character, quote, backslash or
    /// comma. So COPY's text and CSV, with their default delimiters, and JSON take it as it is.
    bool output_is_plain = false;
    /// The output is the payload itself, which the caller may take without calling output().
    bool output_is_payload = false;
    /// pg_catalog has an `=` for it that holds only between values of the same text, given a
    /// deterministic collation.
    bool equal_means_identical = false;

    /// Itself, or what lies under all its domains.
    const Type& base() const { return form == TypeForm::domain ? element->base() : *this; }

    /// As format_type gives it with an empty search_path: "character varying(20)[]",
    /// "public.mood". Throws DataError for a modifier that only the type's own code could print.
    std::string sql_name(std::int32_t modifier = -1) const;

    /// The four operations throw DataError, with why_not, for a type that lacks them.
    bool can(TypeOperation operation) const { return why_not(operation).empty(); }
    /// A clause for a message: "walkit does not know the stored form of type public.cube".
    const std::string& why_not(TypeOperation operation) const { return lacks[raw(operation)]; }

    /// Appends the text that COPY TO would escape, with TimeZone UTC and the default styles, in the
    /// database's encoding. If it throws, part of the text may be left in `out`.
    void output(Bytes payload, TextBuffer& out) const {
        check_width(payload);
        routines.output(*this, payload, out);
    }

    /// Gives the payload that the server would store. It lies in `text` or in `buffer`, whose
    /// content is replaced. `text` is valid in the database's encoding. The constraints of domains,
    /// also of those inside containers, are the caller's. Throws DataError with the cause alone.
    Bytes input(std::string_view text, std::int32_t modifier, const InputRules& rules,
                ByteVector& buffer) const {
        return routines.input(*this, text, modifier, rules, buffer);
    }

    /// Negative, zero or positive, as the default B-tree operator class. A name may also come as
    /// the C string that an index holds.
    int compare(Bytes left, Bytes right, const TextOrder* collation = nullptr) const {
        return routines.compare(*this, left, right, collation);
    }

    /// The default hash operator class's extended function, for a deterministic collation.
    std::uint64_t hash(Bytes payload, std::uint64_t seed) const {
        check_width(payload);
        return routines.hash(*this, payload, seed);
    }

    void check_width(Bytes payload) const {
        if (layout.width != 0 && payload.size() != layout.width) [[unlikely]] {
            throw_wrong_width(payload);
        }
    }
    [[noreturn]] void throw_wrong_width(Bytes payload) const;

    // The rest is for the types' own code.
    PgVersion version = PgVersion::newest;
    TypeRoutines routines;
    std::array<std::string, 4> lacks;
    std::string_view standard_name;  ///< Where SQL has one of its own: "double precision".
    ModifierStyle modifier_style = ModifierStyle::unknown;
    char delimiter = ',';  ///< Between the elements of an array of it.
    std::shared_ptr<const TypeLookups> lookups;
};

/// The type's sql_name.
std::string to_string(DeclaredType declared);

/// Built-in types that code asks for by name.
namespace type_oid {
inline constexpr Oid boolean{16};
inline constexpr Oid bytea{17};
inline constexpr Oid single_char{18};
inline constexpr Oid name{19};
inline constexpr Oid int8{20};
inline constexpr Oid int2{21};
inline constexpr Oid int4{23};
inline constexpr Oid text{25};
inline constexpr Oid oid{26};
inline constexpr Oid json{114};
inline constexpr Oid float4{700};
inline constexpr Oid float8{701};
inline constexpr Oid money{790};
inline constexpr Oid bpchar{1042};
inline constexpr Oid varchar{1043};
inline constexpr Oid date{1082};
inline constexpr Oid time{1083};
inline constexpr Oid timestamp{1114};
inline constexpr Oid timestamptz{1184};
inline constexpr Oid interval{1186};
inline constexpr Oid timetz{1266};
inline constexpr Oid bit{1560};
inline constexpr Oid numeric{1700};
inline constexpr Oid uuid{2950};
inline constexpr Oid jsonb{3802};
}  // namespace type_oid

}  // namespace walkit
