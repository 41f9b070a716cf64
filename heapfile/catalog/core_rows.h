// Rows of the four catalogs that must be read before any can describe itself. The decoders know
// each release's fixed columns, and throw DataError for a tuple that is not such a row.
#pragma once

#include <string>

#include "heapfile/base/version.h"
#include "heapfile/heap/tuple.h"

namespace walkit {

namespace catalog_oid {
inline constexpr Oid pg_attribute{1249};
inline constexpr Oid pg_class{1259};
inline constexpr Oid pg_database{1262};
inline constexpr Oid pg_namespace{2615};
}  // namespace catalog_oid

namespace access_method {
inline constexpr Oid heap{2};
inline constexpr Oid btree{403};
inline constexpr Oid hash{405};
inline constexpr Oid gist{783};
inline constexpr Oid gin{2742};
inline constexpr Oid brin{3580};
inline constexpr Oid spgist{4000};
}  // namespace access_method

inline constexpr Oid catalog_schema{11};
inline constexpr Oid toast_schema{99};
/// Lower oids were handed out by initdb.
inline constexpr Oid first_user_oid{16384};

enum class RelationKind : char {
    table = 'r',
    index = 'i',
    sequence = 'S',
    toast_table = 't',
    view = 'v',
    materialized_view = 'm',
    composite_type = 'c',
    foreign_table = 'f',
    partitioned_table = 'p',
    partitioned_index = 'I',
};

/// "table", "materialized view" and so on.
std::string_view kind_name(RelationKind kind);

enum class Persistence : char { permanent = 'p', unlogged = 'u', temporary = 't' };

struct DatabaseRow {
    Oid oid{};
    std::string name;
    std::int32_t encoding = 0;
    Oid tablespace{};

    static DatabaseRow decode(TupleView tuple, PgVersion version);
    friend bool operator==(const DatabaseRow&, const DatabaseRow&) = default;
};

struct NamespaceRow {
    Oid oid{};
    std::string name;

    static NamespaceRow decode(TupleView tuple, PgVersion version);
    friend bool operator==(const NamespaceRow&, const NamespaceRow&) = default;
};

/// Only columns that never change in place, so that a row version's value is constant.
struct ClassRow {
    Oid oid{};
    std::string name;
    Oid schema{};
    Oid access_method{};
    Oid file_number{};  ///< Invalid if it has no files, or if a relation map gives the number.
    Oid tablespace{};   ///< Invalid for the database's own.
    Oid toast_table{};
    bool is_shared = false;
    Persistence persistence{};
    RelationKind kind{};
    std::int16_t column_count = 0;
    Oid rewrites{};  ///< On the transient table of a rewrite: the table that will get its files.

    bool has_storage() const;

    static ClassRow decode(TupleView tuple, PgVersion version);
    friend bool operator==(const ClassRow&, const ClassRow&) = default;
};

/// A row of pg_attribute. The letters are the catalog's own; 0 means none or the default.
struct ColumnRow {
    Oid relation{};
    std::string name;
    Oid type{};
    std::int32_t type_modifier = -1;
    std::int16_t number = 0;     ///< From 1; negative for system columns.
    std::int16_t length = 0;     ///< -1 for a varlena, -2 for a C string.
    std::uint8_t alignment = 1;  ///< In bytes.
    char storage = 0;
    char compression = 0;
    char identity = 0;
    char generated = 0;
    bool not_null = false;
    bool has_default = false;
    bool has_missing_value = false;
    bool is_dropped = false;

    static ColumnRow decode(TupleView tuple, PgVersion version);
};

}  // namespace walkit
