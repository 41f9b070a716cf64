#include "heapfile/types/identifier.h"

#include <algorithm>

#include "heapfile/base/ascii.h"

namespace walkit {
namespace {

struct ReservedWords {
    PgVersion since;
    std::string_view words;  ///< With a blank on both sides of each.
};

/// All keywords but the unreserved ones.
constexpr std::array<ReservedWords, 3> reserved_words{{
    {PgVersion::v13,
     " all analyse analyze and any array as asc asymmetric authorization between bigint binary bit"
     " boolean both case cast char character check coalesce collate collation column concurrently"
     " constraint create cross current_catalog current_date current_role current_schema"
     " current_time current_timestamp current_user dec decimal default deferrable desc distinct do"
     " else end except exists extract false fetch float for foreign freeze from full grant"
     " greatest group grouping having ilike in initially inner inout int integer intersect"
     " interval into is isnull join lateral leading least left like limit localtime"
     " localtimestamp national natural nchar none normalize not notnull null nullif numeric"
     " offset on only or order out outer overlaps overlay placing position precision primary real"
     " references returning right row select session_user setof similar smallint some substring"
     " symmetric table tablesample then time timestamp to trailing treat trim true union unique"
     " user using values varchar variadic verbose when where window with xmlattributes xmlconcat"
     " xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize"
     " xmltable "},
    {PgVersion::v16, " json_array json_arrayagg json_object json_objectagg system_user "},
    {PgVersion::v17,
     " json json_exists json_query json_scalar json_serialize json_table json_value merge_action "},
}};

bool is_reserved_word(std::string_view name, PgVersion version) {
    const std::string word = " " + std::string(name) + " ";
    return std::any_of(reserved_words.begin(), reserved_words.end(), [&](const auto& group) {
        return group.since <= version && group.words.find(word) != std::string_view::npos;
    });
}

}  // namespace

std::string sql_identifier(std::string_view name, PgVersion version) {
    if (!name.empty() && !is_digit(name.front()) &&
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789") == std::string_view::npos &&
        !is_reserved_word(name, version)) {
        return std::string(name);
    }
    std::string quoted = "\"";
    for (const char character : name) {
        quoted.append(character == '"' ? 2 : 1, character);
    }
    return quoted + '"';
}

}  // namespace walkit
