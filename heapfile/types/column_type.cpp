#include "heapfile/types/column_type.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <vector>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/types/numeric.h"

namespace walkit {
namespace {

struct KnownType {
    Oid oid;
    TypeLayout layout;
    std::array<std::string_view, 3> names;  ///< The first is the one to print.
};

/// In the order of TypeKind.
constexpr std::array<KnownType, 15> known_types{{
    {Oid{21}, {2, 2}, {"smallint", "int2"}},
    {Oid{23}, {4, 4}, {"integer", "int", "int4"}},
    {Oid{20}, {8, 8}, {"bigint", "int8"}},
    {Oid{16}, {1, 1}, {"boolean", "bool"}},
    {Oid{700}, {4, 4}, {"real", "float4"}},
    {Oid{701}, {8, 8}, {"double precision", "float8", "float"}},
    {Oid{1700}, {0, 4}, {"numeric", "decimal"}},
    {Oid{25}, {0, 4}, {"text"}},
    {Oid{1043}, {0, 4}, {"varchar", "character varying"}},
    {Oid{1042}, {0, 4}, {"char", "character", "bpchar"}},
    {Oid{17}, {0, 4}, {"bytea"}},
    {Oid{2950}, {16, 1}, {"uuid"}},
    {Oid{1082}, {4, 4}, {"date"}},
    {Oid{1114}, {8, 8}, {"timestamp", "timestamp without time zone"}},
    {Oid{1184}, {8, 8}, {"timestamptz", "timestamp with time zone"}},
}};

/// A type name taken apart: its words, and the numbers in its brackets.
struct TypeSpelling {
    std::string words;
    std::vector<std::int32_t> numbers;
};

std::optional<TypeSpelling> split_type_name(std::string_view text) {
    TypeSpelling spelling;
    std::string outside = to_lower(text);
    if (const std::size_t open = text.find('('); open != std::string_view::npos) {
        const std::size_t close = text.find(')', open);
        if (close == std::string_view::npos) {
            return std::nullopt;
        }
        for (std::size_t at = open + 1; at <= close;) {
            const std::size_t end = std::min(text.find(',', at), close);
            const std::string_view digits = trim(text.substr(at, end - at));
            const auto read =
                std::from_chars(digits.begin(), digits.end(), spelling.numbers.emplace_back());
            if (read.ec != std::errc{} || read.ptr != digits.end()) {
                return std::nullopt;
            }
            at = end + 1;
        }
        outside.replace(open, close + 1 - open, 1, ' ');
    }
    for (const char character : trim(outside)) {
        if (!is_space(character)) {
            spelling.words += character;
        } else if (spelling.words.back() != ' ') {
            spelling.words += ' ';
        }
    }
    return spelling;
}

std::optional<std::int32_t> modifier_for(TypeKind kind, const TypeSpelling& spelling) {
    const std::vector<std::int32_t>& numbers = spelling.numbers;
    if (numbers.empty()) {
        const bool means_one = kind == TypeKind::character && spelling.words != "bpchar";
        return means_one ? ColumnType::modifier_bias + 1 : -1;
    }
    const auto first_within = [&](std::int32_t least, std::int32_t most) {
        return numbers[0] >= least && numbers[0] <= most;
    };
    if ((kind == TypeKind::varchar || kind == TypeKind::character) && numbers.size() == 1 &&
        first_within(1, 10 << 20)) {
        return ColumnType::modifier_bias + numbers[0];
    }
    if ((kind == TypeKind::timestamp || kind == TypeKind::timestamptz) && numbers.size() == 1 &&
        first_within(0, 6)) {
        return numbers[0];
    }
    if (kind == TypeKind::numeric && numbers.size() <= 2 && first_within(1, 1000)) {
        const std::int32_t scale = numbers.size() == 2 ? numbers[1] : 0;
        if (scale >= -1000 && scale <= 1000) {
            return NumericLimits{numbers[0], scale}.packed();
        }
    }
    return std::nullopt;
}

}  // namespace

TypeLayout layout_of(TypeKind kind) {
    return known_types[raw(kind)].layout;
}

Oid oid_of(TypeKind kind) {
    return known_types[raw(kind)].oid;
}

std::optional<TypeKind> find_type_kind(Oid type) {
    for (std::size_t index = 0; index < known_types.size(); ++index) {
        if (known_types[index].oid == type) {
            return static_cast<TypeKind>(index);
        }
    }
    return std::nullopt;
}

ColumnType parse_column_type(std::string_view text) {
    const std::optional<TypeSpelling> spelling = split_type_name(text);
    if (!spelling || spelling->words.empty()) {
        throw UsageError("\"{}\" is not a type name", text);
    }
    for (std::size_t index = 0; index < known_types.size(); ++index) {
        const auto& names = known_types[index].names;
        if (std::find(names.begin(), names.end(), spelling->words) == names.end()) {
            continue;
        }
        const auto kind = static_cast<TypeKind>(index);
        if (const auto modifier = modifier_for(kind, *spelling)) {
            return {kind, *modifier};
        }
        throw UsageError("\"{}\": type {} does not take that length or precision", text, names[0]);
    }
    throw UsageError("type \"{}\" is not supported; the supported types are {}", text,
                     known_type_names());
}

std::string to_string(ColumnType type) {
    const std::string_view name = known_types[raw(type.kind)].names[0];
    if (type.modifier < 0) {
        return std::string(name);
    }
    if (const auto limits =
            NumericLimits::of(type.kind == TypeKind::numeric ? type.modifier : -1)) {
        return fmt::format("{}({},{})", name, limits->precision, limits->scale);
    }
    const bool biased = layout_of(type.kind).width == 0;
    return fmt::format("{}({})", name, type.modifier - (biased ? ColumnType::modifier_bias : 0));
}

std::string known_type_names() {
    std::string names;
    for (const KnownType& type : known_types) {
        names += names.empty() ? "" : ", ";
        names += type.names[0];
    }
    return names;
}

}  // namespace walkit
