#include "heapfile/catalog/core_rows.h"

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"

namespace walkit {
namespace {

constexpr std::size_t name_size = 64;

std::string read_name(Cursor& in) {
    const std::string_view name = in.read_padded_string(name_size);
    if (name.empty() || name.size() == name_size) {
        throw DataError("a catalog row has a name of {} bytes", name.size());
    }
    return std::string(name);
}

std::uint8_t alignment_in_bytes(char code) {
    const std::size_t power = std::string_view("csid").find(code);
    if (power == std::string_view::npos) {
        throw DataError("a column has the unknown alignment code {}", static_cast<int>(code));
    }
    return static_cast<std::uint8_t>(1U << power);
}

}  // namespace

std::string_view kind_name(RelationKind kind) {
    switch (kind) {
        case RelationKind::table:
            return "table";
        case RelationKind::index:
            return "index";
        case RelationKind::sequence:
            return "sequence";
        case RelationKind::toast_table:
            return "TOAST table";
        case RelationKind::view:
            return "view";
        case RelationKind::materialized_view:
            return "materialized view";
        case RelationKind::composite_type:
            return "composite type";
        case RelationKind::foreign_table:
            return "foreign table";
        case RelationKind::partitioned_table:
            return "partitioned table";
        case RelationKind::partitioned_index:
            return "partitioned index";
    }
    return {};
}

DatabaseRow DatabaseRow::decode(TupleView tuple, PgVersion version) {
    Cursor in(tuple.column_data());
    DatabaseRow row{in.read<Oid>(), read_name(in)};
    in.skip(sizeof(Oid));  // The owner.
    row.encoding = in.read<std::int32_t>();
    // Flags, the connection limit and two horizons; before 15 also two locales and an oid.
    in.skip(version >= PgVersion::v15 ? 16 : 2 * name_size + 20);
    row.tablespace = in.read<Oid>();
    return row;
}

NamespaceRow NamespaceRow::decode(TupleView tuple, PgVersion /*version*/) {
    Cursor in(tuple.column_data());
    return {in.read<Oid>(), read_name(in)};
}

bool ClassRow::has_storage() const {
    return std::string_view("riStm").find(raw(kind)) != std::string_view::npos;
}

ClassRow ClassRow::decode(TupleView tuple, PgVersion version) {
    Cursor in(tuple.column_data());
    ClassRow row{in.read<Oid>(), read_name(in), in.read<Oid>()};
    in.skip(3 * sizeof(Oid));  // Two types and the owner.
    row.access_method = in.read<Oid>();
    row.file_number = in.read<Oid>();
    row.tablespace = in.read<Oid>();
    in.skip(version >= PgVersion::v18 ? 16 : 12);  // Statistics.
    row.toast_table = in.read<Oid>();
    in.skip(1);  // Whether it has an index.
    row.is_shared = in.read_bool();
    row.persistence = in.read<Persistence>();
    row.kind = in.read<RelationKind>();
    row.column_count = in.read<std::int16_t>();
    in.skip(10);  // The number of checks, and eight flags.
    row.rewrites = in.read<Oid>();
    if (kind_name(row.kind).empty() ||
        std::string_view("put").find(raw(row.persistence)) == std::string_view::npos) {
        throw DataError("a row of pg_class has an unknown kind or persistence");
    }
    return row;
}

ColumnRow ColumnRow::decode(TupleView tuple, PgVersion version) {
    Cursor in(tuple.column_data());
    ColumnRow row{in.read<Oid>(), read_name(in), in.read<Oid>()};
    // Statistics target, dimensions and cached offset have moved, shrunk or gone over time.
    const bool is_compact = version >= PgVersion::v16;
    in.skip(is_compact ? 0 : 4);
    row.length = in.read<std::int16_t>();
    row.number = in.read<std::int16_t>();
    in.skip((is_compact ? 0 : 4) + (version >= PgVersion::v18 ? 0 : 4));
    row.type_modifier = in.read<std::int32_t>();
    in.skip(is_compact ? 3 : 1);
    if (version >= PgVersion::v14) {
        row.alignment = alignment_in_bytes(in.read<char>());
        row.storage = in.read<char>();
        row.compression = in.read<char>();
    } else {
        row.storage = in.read<char>();
        row.alignment = alignment_in_bytes(in.read<char>());
    }
    row.not_null = in.read_bool();
    row.has_default = in.read_bool();
    row.has_missing_value = in.read_bool();
    row.identity = in.read<char>();
    row.generated = in.read<char>();
    row.is_dropped = in.read_bool();
    if (row.length == 0 || row.length < -2) {
        throw DataError("a column has the impossible length {}", row.length);
    }
    return row;
}

}  // namespace walkit
