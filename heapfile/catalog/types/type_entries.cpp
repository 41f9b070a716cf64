#include "heapfile/catalog/types/type_entries.h"

#include <algorithm>

#include "heapfile/base/error.h"

namespace walkit {

TypeEntries::TypeEntries(const Catalog& catalog, Oid database) {
    catalog.scan(database, "pg_namespace", [&](const RowValues& row) {
        schemas[row.get<Oid>("oid")] = row.get_name("nspname");
    });
    catalog.scan(database, "pg_type", [&](const RowValues& row) {
        const auto length = row.get<std::int16_t>("typlen");
        const std::size_t power = std::string_view("csid").find(row.get<char>("typalign"));
        if (power == std::string_view::npos) {
            throw DataError("a type has an unknown alignment");
        }
        types[row.get<Oid>("oid")] = {
            .name = std::string(row.get_name("typname")),
            .schema = row.get<Oid>("typnamespace"),
            .kind = row.get<char>("typtype"),
            .length = length,
            .layout = {static_cast<std::uint16_t>(std::max<int>(length, 0)),
                       static_cast<std::uint8_t>(1 << power)},
            .storage = row.get<char>("typstorage"),
            .delimiter = row.get<char>("typdelim"),
            .is_collatable = row.get<Oid>("typcollation") != Oid::invalid,
            .output_function = row.get<Oid>("typoutput"),
            .relation = row.get<Oid>("typrelid"),
            .element = row.get<Oid>("typelem"),
            .base = row.get<Oid>("typbasetype"),
            .base_modifier = row.get<std::int32_t>("typtypmod")};
    });
}

const std::string& TypeEntries::schema_name(Oid schema) const {
    const auto found = schemas.find(schema);
    if (found == schemas.end()) {
        throw DataError("pg_namespace has no schema with the oid {}", schema);
    }
    return found->second;
}

}  // namespace walkit
