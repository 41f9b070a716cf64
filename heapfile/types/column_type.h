// The column types whose values walkit can read and write.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "heapfile/base/types.h"
#include "heapfile/types/type_layout.h"

namespace walkit {

enum class TypeKind : std::uint8_t {
    smallint,
    integer,
    bigint,
    boolean,
    real,
    double_precision,
    numeric,
    text,
    varchar,
    character,
    bytea,
    uuid,
    date,
    timestamp,
    timestamptz,
};

struct ColumnType {
    TypeKind kind = TypeKind::text;
    /// atttypmod: a length, a precision and scale, or the digits of a second; negative if none.
    std::int32_t modifier = -1;

    /// For varchar and char: the most characters, if limited.
    std::optional<std::size_t> character_limit() const {
        return modifier >= modifier_bias ? std::optional<std::size_t>(modifier - modifier_bias)
                                         : std::nullopt;
    }

    /// Types of variable width store their modifier increased by this.
    static constexpr std::int32_t modifier_bias = 4;
};

TypeLayout layout_of(TypeKind kind);
Oid oid_of(TypeKind kind);

/// Nothing for a type that walkit does not know.
std::optional<TypeKind> find_type_kind(Oid type);

/// Reads an SQL type name such as "int" or "character varying (20)". Throws UsageError.
ColumnType parse_column_type(std::string_view text);

/// "integer", "numeric(10,2)".
std::string to_string(ColumnType type);

/// The names of all known types, for messages.
std::string known_type_names();

}  // namespace walkit
