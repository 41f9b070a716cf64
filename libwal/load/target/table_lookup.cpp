#include "libwal/load/target/table_lookup.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/error.h"
#include "heapfile/heap/heap_page.h"
#include "libwal/load/target/sql_names.h"
#include "libwal/load/target/table_obstacles.h"

namespace walkit {
namespace {

const Relation& find_requested_table(const DataDirectory& directory, const Catalog& catalog,
                                     const TableRequest& request) {
    const NamePattern pattern(request.table);
    if (request.database.empty()) {
        return catalog.find_one(pattern);
    }
    const auto databases = catalog.databases();
    const auto database = std::ranges::find(databases, request.database, &DatabaseRow::name);
    if (database == databases.end()) {
        std::string names;
        for (const DatabaseRow& other : databases) {
            names += (names.empty() ? "" : ", ") + other.name;
        }
        throw Error(R"(there is no database "{}" in "{}"; it has {})", request.database,
                    directory.root(), names);
    }
    std::vector<QualifiedName> names;
    const Relation* found = nullptr;
    for (const Relation& relation : catalog.relations(database->oid)) {
        if (relation.row.persistence != Persistence::temporary && pattern.matches(relation.name)) {
            names.push_back(relation.name);
            found = &relation;
        }
    }
    pattern.require_one_match(names, fmt::format(R"(in database "{}")", request.database));
    return *found;
}

std::vector<std::size_t> choose_input_columns(std::span<const ColumnRow> columns,
                                              std::string_view list) {
    std::vector<std::size_t> chosen;
    for (std::size_t index = 0; list.empty() && index < columns.size(); ++index) {
        if (!columns[index].is_dropped) {
            chosen.push_back(index);
        }
    }
    for (const std::string_view item :
         list.empty() ? std::vector<std::string_view>() : split_sql_list(list, ',')) {
        const std::string name = parse_sql_name(item);
        const auto column = std::ranges::find(columns, name, &ColumnRow::name);
        if (column == columns.end() || column->is_dropped) {
            throw Error("it has no column \"{}\"", name);
        }
        const auto index = static_cast<std::size_t>(column - columns.begin());
        if (std::ranges::count(chosen, index) != 0) {
            throw UsageError("--columns names \"{}\" twice", name);
        }
        chosen.push_back(index);
    }
    if (chosen.empty()) {
        throw Error("it has no columns");
    }
    return chosen;
}

void require_may_be_null(const ColumnRow& column) {
    if (column.has_default || column.identity != 0) {
        throw Error(
            "column \"{}\" is left out but has a default, which only the server can compute; put "
            "its values in the input, or drop the default for the load",
            column.name);
    }
    if (column.not_null) {
        throw Error("column \"{}\" is left out but is NOT NULL; put its values in the input",
                    column.name);
    }
    // Any type that is not built in may be a domain, with a default or a constraint. Those of
    // information_schema are.
    constexpr Oid first_type_made_by_sql{10000};
    if (column.type >= first_type_made_by_sql) {
        throw Error("column \"{}\" has an unsupported type; add the column after the load",
                    column.name);
    }
}

std::string type_name(const Catalog& catalog, Oid database, Oid type) {
    std::string name = fmt::format("{}", type);
    catalog.scan(database, "pg_type", [&](const RowValues& row) {
        if (row.get<Oid>("oid") == type) {
            name = row.get_name("typname");
        }
    });
    return name;
}

Attribute attribute_of(const ColumnRow& column, TypeKind kind,
                       ToastCompression default_compression) {
    const TypeLayout layout = layout_of(kind);
    const bool known_storage =
        std::string_view(layout.width == 0 ? "pemx" : "p").find(column.storage) !=
        std::string_view::npos;
    if (column.length != (layout.width == 0 ? -1 : layout.width) ||
        column.alignment != layout.alignment || !known_storage) {
        throw DataError("pg_attribute gives column \"{}\" a layout that its type cannot have",
                        column.name);
    }
    const ToastCompression chosen =
        column.compression == 'l' ? ToastCompression::lz4 : ToastCompression::pglz;
    return {layout, static_cast<Storage>(column.storage),
            column.compression == 0 ? default_compression : chosen};
}

void describe_columns(const Catalog& catalog, const Relation& relation, const TableRequest& request,
                      TargetTable& table) {
    const std::span<const ColumnRow> columns = catalog.columns(relation);
    table.input_columns = choose_input_columns(columns, request.columns);
    table.columns_listed = !request.columns.empty();
    for (const ColumnRow& column : columns) {
        const bool in_input = std::ranges::count(table.input_columns, table.columns.size()) != 0;
        TargetColumn& target = table.columns.emplace_back(
            TargetColumn{.name = column.name, .not_null = column.not_null});
        if (column.is_dropped) {
            continue;
        }
        if (column.generated != 0) {
            throw Error(
                "column \"{}\" is generated, which only the server can do; add the column after "
                "the load",
                column.name);
        }
        if (!in_input) {
            require_may_be_null(column);
            continue;
        }
        const std::optional<TypeKind> kind = find_type_kind(column.type);
        if (!kind) {
            throw Error(
                "column \"{}\" has the unsupported type {}; load it as text and change its type "
                "afterwards, or leave it out with --columns. The supported types are {}",
                column.name, type_name(catalog, relation.database, column.type),
                known_type_names());
        }
        target.type = {*kind, column.type_modifier};
        target.attribute = attribute_of(column, *kind, request.default_compression);
        if (column.type_modifier > (10 << 20) + ColumnType::modifier_bias &&
            *kind != TypeKind::numeric) {
            throw DataError("pg_attribute gives column \"{}\" an impossible length", column.name);
        }
    }
}

/// Sets `value` if `option` is "NAME=number".
void read_storage_option(std::string_view option, std::string_view name, std::size_t least,
                         std::size_t most, std::size_t& value) {
    if (!option.starts_with(name) || !option.substr(name.size()).starts_with('=')) {
        return;
    }
    const auto read = std::from_chars(option.begin() + name.size() + 1, option.end(), value);
    if (read.ec != std::errc{} || read.ptr != option.end() || value < least || value > most) {
        throw Error(
            "its option {} is not a plain number from {} to {}; set it again with ALTER TABLE",
            option, least, most);
    }
}

void read_storage_options(const Catalog& catalog, const Relation& relation, TargetTable& table) {
    catalog.scan(relation.database, "pg_class", [&](const RowValues& row) {
        if (row.get<Oid>("oid") != relation.row.oid) {
            return;
        }
        table.recorded_pages = row.get<std::uint32_t>("relpages");
        table.recorded_rows = row.get<float>("reltuples");
        for (const std::string& option : row.get_text_array("reloptions")) {
            read_storage_option(option, "fillfactor", 10, 100, table.fillfactor);
            read_storage_option(option, "toast_tuple_target", 128, max_heap_tuple_size,
                                table.toast_target);
        }
    });
}

ToastTable find_toast_table(const Catalog& catalog, const Relation& relation) {
    const Relation* heap = catalog.find(relation.database, relation.row.toast_table);
    const std::vector<const Relation*> indexes =
        indexes_of(catalog, relation.database, relation.row.toast_table);
    if (heap == nullptr || !heap->locator || indexes.size() != 1 || !indexes[0]->locator) {
        throw Error(
            "its TOAST table is missing or has not exactly one index; drop what a failed REINDEX "
            "CONCURRENTLY left");
    }
    return {heap, indexes[0]};
}

TextEncoding encoding_of(const Catalog& catalog, Oid database) {
    const std::optional<TextEncoding> encoding =
        find_encoding(catalog.find_database(database)->encoding);
    if (!encoding || encoding->width == CharacterWidth::other) {
        throw Error(
            "its database has the encoding {}, and walload writes only UTF8 and single-byte ones; "
            "use the server's COPY",
            encoding ? encoding->name : "unknown");
    }
    return *encoding;
}

}  // namespace

TargetTable look_up_table(const DataDirectory& directory, const Catalog& catalog,
                          const TableRequest& request) {
    const Relation& relation = find_requested_table(directory, catalog, request);
    TargetTable table{
        .name = to_string(QualifiedName{"", relation.name.schema, relation.name.relation}),
        .relation = &relation,
        .is_unlogged = relation.row.persistence == Persistence::unlogged};
    try {
        require_no_obstacle(directory, catalog, relation);
        table.locator = relation.locator.value_or(Locator{});
        table.encoding = encoding_of(catalog, relation.database);
        describe_columns(catalog, relation, request, table);
        read_storage_options(catalog, relation, table);
        if (relation.row.toast_table != Oid::invalid) {
            table.toast = find_toast_table(catalog, relation);
        }
    } catch (Error& error) {
        error.add_context(fmt::format("cannot load {}", table.name));
        throw;
    }
    return table;
}

}  // namespace walkit
