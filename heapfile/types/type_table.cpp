#include "heapfile/types/type_table.h"

#include "heapfile/types/derived_types.h"
#include "heapfile/types/routines/routines.h"

namespace walkit {
namespace type_rows {

using enum TypeRow::Trait;
using Style = ModifierStyle;

constexpr unsigned simple = plain | identical;
constexpr unsigned textual = verbatim | identical | collatable;
constexpr TypeOrder as_other = TypeOrder::other;
constexpr TypeOrder as_signed = TypeOrder::signed_integer;
constexpr TypeOrder as_unsigned = TypeOrder::unsigned_integer;
constexpr TypeOrder as_memory = TypeOrder::bytes;
constexpr TypeOrder as_words = TypeOrder::text;
constexpr TypeLayout varlena{0, 4};
constexpr TypeLayout wide_varlena{0, 8};

constexpr TypeRow object_name(std::uint32_t oid, std::uint32_t array_oid, std::string_view name) {
    return {oid, array_oid, name, {4, 4}, 'p', &object_name_routines, looked_up, as_unsigned};
}

// clang-format off
constexpr auto builtin = std::to_array<TypeRow>({
    {16, 1000, "bool", {1, 1}, 'p', &boolean_routines, simple, as_unsigned, "boolean"},
    {21, 1005, "int2", {2, 2}, 'p', &int2_routines, simple, as_signed, "smallint"},
    {23, 1007, "int4", {4, 4}, 'p', &int4_routines, simple, as_signed, "integer"},
    {20, 1016, "int8", {8, 8}, 'p', &int8_routines, simple, as_signed, "bigint"},
    {700, 1021, "float4", {4, 4}, 'p', &float4_routines, plain, as_other, "real"},
    {701, 1022, "float8", {8, 8}, 'p', &float8_routines, plain, as_other, "double precision"},
    {1700, 1231, "numeric", varlena, 'm', &numeric_routines, plain, as_other, "numeric",
     Style::numeric},
    {790, 791, "money", {8, 8}, 'p', &money_routines, identical | looked_up, as_signed},

    {25, 1009, "text", varlena, 'x', &text_routines, textual, as_words},
    {1043, 1015, "varchar", varlena, 'x', &varchar_routines, textual, as_words,
     "character varying", Style::characters},
    {1042, 1014, "bpchar", varlena, 'x', &bpchar_routines, verbatim | collatable, as_other,
     "character", Style::characters},
    {19, 1003, "name", {64, 1}, 'p', &name_routines, identical | collatable},
    {18, 1002, "char", {1, 1}, 'p', &single_char_routines, identical, as_unsigned},
    {1790, 2201, "refcursor", varlena, 'x', &refcursor_routines, verbatim},
    {17, 1001, "bytea", varlena, 'x', &bytea_routines, identical, as_memory},
    {1560, 1561, "bit", varlena, 'x', &bit_routines, identical, as_other, "bit", Style::number},
    {1562, 1563, "varbit", varlena, 'x', &bit_routines, identical, as_other, "bit varying",
     Style::number},
    {2950, 2951, "uuid", {16, 1}, 'p', &uuid_routines, simple, as_memory},

    {1082, 1182, "date", {4, 4}, 'p', &date_routines, simple, as_signed},
    {1083, 1183, "time", {8, 8}, 'p', &time_routines, simple, as_signed,
     "time without time zone", Style::seconds},
    {1266, 1270, "timetz", {12, 8}, 'p', &timetz_routines, simple, as_other,
     "time with time zone", Style::seconds},
    {1114, 1115, "timestamp", {8, 8}, 'p', &timestamp_routines, simple, as_signed,
     "timestamp without time zone", Style::seconds},
    {1184, 1185, "timestamptz", {8, 8}, 'p', &timestamptz_routines, simple, as_signed,
     "timestamp with time zone", Style::seconds},
    {1186, 1187, "interval", {16, 8}, 'p', &interval_routines, plain, as_other, "interval",
     Style::interval},

    {869, 1041, "inet", varlena, 'm', &inet_routines, simple},
    {650, 651, "cidr", varlena, 'm', &cidr_routines, simple},
    {829, 1040, "macaddr", {6, 4}, 'p', &macaddr_routines, simple, as_memory},
    {774, 775, "macaddr8", {8, 4}, 'p', &macaddr_routines, simple, as_memory},

    {600, 1017, "point", {16, 8}, 'p', &point_routines},
    {601, 1018, "lseg", {32, 8}, 'p', &lseg_routines},
    {602, 1019, "path", wide_varlena, 'x', &path_routines},
    {603, 1020, "box", {32, 8}, 'p', &box_routines},
    {604, 1027, "polygon", wide_varlena, 'x', &polygon_routines},
    {628, 629, "line", {24, 8}, 'p', &line_routines},
    {718, 719, "circle", {24, 8}, 'p', &circle_routines},

    {114, 199, "json", varlena, 'x', &json_routines, verbatim, as_other, "json"},
    {3802, 3807, "jsonb", varlena, 'x', &jsonb_routines},
    {4072, 4073, "jsonpath", varlena, 'x', &jsonpath_routines},
    {142, 143, "xml", varlena, 'x', &xml_routines},
    {3614, 3643, "tsvector", varlena, 'x', &tsvector_routines},
    {3615, 3645, "tsquery", varlena, 'p', &tsquery_routines},

    {26, 1028, "oid", {4, 4}, 'p', &oid_routines, simple, as_unsigned},
    {28, 1011, "xid", {4, 4}, 'p', &xid_routines, simple},
    {29, 1012, "cid", {4, 4}, 'p', &xid_routines, simple},
    {5069, 271, "xid8", {8, 8}, 'p', &xid8_routines, simple, as_unsigned},
    {27, 1010, "tid", {6, 2}, 'p', &tid_routines, identical},
    {3220, 3221, "pg_lsn", {8, 8}, 'p', &lsn_routines, simple, as_unsigned},
    {22, 1006, "int2vector", varlena, 'p', &int2vector_routines},
    {30, 1013, "oidvector", varlena, 'p', &oidvector_routines},
    {2970, 2949, "txid_snapshot", wide_varlena, 'x', &snapshot_routines},
    {5038, 5039, "pg_snapshot", wide_varlena, 'x', &snapshot_routines},
    {194, 0, "pg_node_tree", varlena, 'x', &node_tree_routines, verbatim | collatable},
    {3361, 0, "pg_ndistinct", varlena, 'x', &ndistinct_routines, collatable},
    {3402, 0, "pg_dependencies", varlena, 'x', &dependencies_routines, collatable},
    {5017, 0, "pg_mcv_list", varlena, 'x', &mcv_list_routines, collatable},

    {1033, 1034, "aclitem", {16, 8}, 'p', &aclitem_routines, looked_up},
    object_name(24, 1008, "regproc"),
    object_name(2202, 2207, "regprocedure"),
    object_name(2203, 2208, "regoper"),
    object_name(2204, 2209, "regoperator"),
    object_name(2205, 2210, "regclass"),
    object_name(2206, 2211, "regtype"),
    object_name(3734, 3735, "regconfig"),
    object_name(3769, 3770, "regdictionary"),
    object_name(4089, 4090, "regnamespace"),
    object_name(4096, 4097, "regrole"),
    object_name(4191, 4192, "regcollation"),
});

constexpr auto extensions = std::to_array<ExtensionTypeRow>({
    {"citext", "textout", {0, 0, "citext", varlena, 'x', &citext_routines, verbatim | collatable}},
    {"hstore", "hstore_out", {0, 0, "hstore", varlena, 'x', &hstore_routines}},
    {"ltree", "ltree_out", {0, 0, "ltree", varlena, 'x', &ltree_routines}},
    {"vector", "vector_out",
     {0, 0, "vector", varlena, 'e', &vector_routines, 0, as_other, {}, Style::number}},
    {"postgis", "LWGEOM_out",
     {0, 0, "geometry", wide_varlena, 'm', &geometry_routines, plain, as_other, {},
      Style::postgis}},
    {"postgis", "geography_out",
     {0, 0, "geography", wide_varlena, 'm', &geography_routines, plain, as_other, {},
      Style::postgis}},
});
// clang-format on

}  // namespace type_rows

namespace {

void apply_row(const TypeRow& row, Type& type) {
    type.order = row.order;
    type.output_is_plain = (row.traits & TypeRow::plain) != 0;
    type.output_is_payload = (row.traits & TypeRow::verbatim) != 0;
    type.equal_means_identical = (row.traits & TypeRow::identical) != 0;
    type.routines = *row.routines;
    type.standard_name = row.standard_name;
    type.modifier_style = row.modifier_style;
}

}  // namespace

Type TypeRow::make(PgVersion version, std::shared_ptr<const TypeLookups> lookups) const {
    Type type{.oid = Oid{oid},
              .schema = oid != 0 ? "pg_catalog" : "",
              .name = std::string(name),
              .layout = layout,
              .storage = storage,
              .is_collatable = (traits & collatable) != 0,
              .version = version,
              .lookups = std::move(lookups)};
    apply_row(*this, type);
    if (routines == &aclitem_routines && version < PgVersion::v16) {
        type.layout = {12, 4};
    } else if (routines == &box_routines) {
        type.delimiter = ';';
    } else if (modifier_style == ModifierStyle::postgis) {
        type.delimiter = ':';
    }
    if ((traits & looked_up) != 0 && !type.lookups) {
        type.lacks[raw(TypeOperation::output)] = type.lacks[raw(TypeOperation::input)] =
            fmt::format("the text of type {} depends on a cluster's catalogs or settings", name);
    }
    return finished_type(std::move(type));
}

Type ExtensionTypeRow::make(Type type) const {
    apply_row(row, type);
    return finished_type(std::move(type));
}

std::span<const TypeRow> builtin_type_rows() {
    return type_rows::builtin;
}

std::span<const ExtensionTypeRow> extension_type_rows() {
    return type_rows::extensions;
}

const TypeRow* find_type_row(Oid oid) {
    for (const TypeRow& row : builtin_type_rows()) {
        if (row.oid == raw(oid)) {
            return &row;
        }
    }
    return nullptr;
}

}  // namespace walkit
