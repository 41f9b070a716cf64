#include "libwal/history/column_changes.h"

#include "heapfile/types/builtin_types.h"

namespace walkit {
namespace {

struct ColumnEnds {
    std::optional<ColumnRow> before;
    std::optional<ColumnRow> after;
    bool is_partial = false;
};

std::string type_name_of(const ColumnRow& column, PgVersion version) {
    const Type* const type = find_builtin_type(column.type, version);
    return type != nullptr ? type->sql_name(column.type_modifier)
                           : fmt::format("with oid {}", column.type);
}

std::vector<ColumnChange> compare_columns(const std::optional<ColumnRow>& before,
                                          const ColumnRow& after, PgVersion version) {
    const std::string name = quote_identifier(after.name);
    if (!before || after.is_dropped) {
        if (before ? before->is_dropped : after.is_dropped) {
            return {};
        }
        return {before ? ColumnChange{"DROP", {}, quote_identifier(before->name)}
                       : ColumnChange{"ADD", {}, name}};
    }
    std::vector<ColumnChange> changes;
    if (before->name != after.name) {
        changes.push_back({"RENAME", {}, quote_identifier(before->name), "TO " + name});
    }
    if (before->type != after.type || before->type_modifier != after.type_modifier) {
        changes.push_back({"ALTER", {}, name, "TYPE " + type_name_of(after, version)});
    }
    if (before->not_null != after.not_null) {
        changes.push_back({"ALTER", {}, name, after.not_null ? "SET NOT NULL" : "DROP NOT NULL"});
    }
    if (before->has_default != after.has_default) {
        changes.push_back({"ALTER", {}, name, after.has_default ? "SET DEFAULT" : "DROP DEFAULT"});
    }
    return changes;
}

}  // namespace

std::vector<ColumnEdit> find_column_edits(std::span<const TupleEvent> events, PgVersion version) {
    std::map<std::tuple<Oid, Oid, std::int16_t>, ColumnEnds> columns;
    for (const TupleEvent& event : events) {
        if (event.catalog != catalog_oid::pg_attribute) {
            continue;
        }
        const ColumnRow row = ColumnRow::decode(event.tuple(), version);
        const auto [entry, is_first] =
            columns.try_emplace({event.file.database, row.relation, row.number});
        ColumnEnds& ends = entry->second;
        ends.is_partial = ends.is_partial || event.is_half;
        ends.after = event.kind == TupleEvent::Kind::inserted ? std::optional(row) : std::nullopt;
        if (is_first && event.kind == TupleEvent::Kind::removed) {
            ends.before = row;
        }
    }
    std::vector<ColumnEdit> edits;
    for (const auto& [key, ends] : columns) {
        if (ends.after && ends.after->number > 0 && !ends.is_partial) {
            for (ColumnChange& change : compare_columns(ends.before, *ends.after, version)) {
                edits.push_back({std::get<0>(key), std::get<1>(key), std::move(change)});
            }
        }
    }
    return edits;
}

}  // namespace walkit
