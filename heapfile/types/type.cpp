#include "heapfile/types/type.h"

#include "heapfile/base/error.h"
#include "heapfile/types/identifier.h"
#include "heapfile/types/type_modifier.h"

namespace walkit {
namespace {

std::string interval_type_name(IntervalLimits limits) {
    for (const auto& [name, fields] : interval_fields_names) {
        if (fields == limits.fields) {
            return limits.digits < 0 ? std::string(name)
                                     : fmt::format("{}({})", name, limits.digits);
        }
    }
    throw DataError("an interval cannot have the modifier {}", limits.packed());
}

std::string postgis_modifier_text(std::int32_t modifier) {
    constexpr std::array<std::string_view, 16> shapes{"Geometry",       "Point",
                                                      "LineString",     "Polygon",
                                                      "MultiPoint",     "MultiLineString",
                                                      "MultiPolygon",   "GeometryCollection",
                                                      "CircularString", "CompoundCurve",
                                                      "CurvePolygon",   "MultiCurve",
                                                      "MultiSurface",   "PolyhedralSurface",
                                                      "Triangle",       "Tin"};
    const auto shape = static_cast<std::size_t>(modifier >> 2 & 0x3F);
    const std::int32_t srid = (modifier >> 8 & 0xFFFFF) - (modifier >> 8 & 0x100000);
    if (shape >= shapes.size()) {
        throw DataError("a PostGIS type cannot have the modifier {}", modifier);
    }
    if (modifier == 0) {
        return "";
    }
    return fmt::format("({}{}{}{})", shapes[shape], (modifier & 2) != 0 ? "Z" : "",
                       (modifier & 1) != 0 ? "M" : "", srid != 0 ? fmt::format(",{}", srid) : "");
}

}  // namespace

std::optional<std::size_t> DeclaredType::character_limit() const {
    if (type->form == TypeForm::domain) {
        return DeclaredType{type->element, type->base_modifier}.character_limit();
    }
    if (type->modifier_style != ModifierStyle::characters || modifier < modifier_bias) {
        return std::nullopt;
    }
    return modifier - modifier_bias;
}

std::string Type::sql_name(std::int32_t modifier) const {
    if (form == TypeForm::array) {
        return element->sql_name(modifier) + "[]";
    }
    // SQL's own names for these two would mean a length of one.
    const bool is_unlimited = modifier < 0 && (oid == type_oid::bpchar || oid == type_oid::bit);
    std::string text(standard_name);
    if (text.empty() || is_unlimited) {
        text =
            schema.empty() || schema == "pg_catalog" ? "" : sql_identifier(schema, version) + ".";
        text += sql_identifier(name, version);
    }
    if (modifier < 0) {
        return text;
    }
    switch (modifier_style) {
        case ModifierStyle::number:
            return fmt::format("{}({})", text, modifier);
        case ModifierStyle::characters:
            return fmt::format("{}({})", text, modifier - modifier_bias);
        case ModifierStyle::numeric:
            if (const auto limits = NumericLimits::of(modifier)) {
                return fmt::format("{}({},{})", text, limits->precision, limits->scale);
            }
            return text;
        case ModifierStyle::seconds:
            return text.insert(text.find(' '), fmt::format("({})", modifier));
        case ModifierStyle::interval:
            return interval_type_name(IntervalLimits::of(modifier));
        case ModifierStyle::postgis:
            return text + postgis_modifier_text(modifier);
        case ModifierStyle::unknown:
            break;
    }
    throw DataError("walkit does not know what the modifier {} of type {} means", modifier,
                    printable(text));
}

void Type::throw_wrong_width(Bytes payload) const {
    throw DataError("a value of type {} has {} bytes, not {}", printable(sql_name()),
                    payload.size(), layout.width);
}

std::string to_string(DeclaredType declared) {
    return declared.type->sql_name(declared.modifier);
}

}  // namespace walkit
