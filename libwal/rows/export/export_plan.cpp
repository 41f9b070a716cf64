#include "libwal/rows/export/export_plan.h"

#include <algorithm>

#include "heapfile/catalog/relation_search.h"
#include "heapfile/types/builtin_types.h"
#include "libwal/rows/row_text.h"

namespace walkit {
namespace {

/// The type itself, or one that it is built from, if it is a built-in type with one of the names.
const Type* find_inner_type(const Type& type, std::initializer_list<std::string_view> names) {
    if (type.oid < first_user_oid && std::ranges::count(names, type.name) > 0) {
        return &type;
    }
    const Type* found = type.element != nullptr ? find_inner_type(*type.element, names) : nullptr;
    for (const TypeField& field : type.fields) {
        if (found == nullptr && field.declared.type != nullptr) {
            found = find_inner_type(*field.declared.type, names);
        }
    }
    return found;
}

void require_server_input(const ExportColumn& column, ExportTable& table) {
    const Type& type = *column.declared.type;
    if (const Type* closed = find_inner_type(
            type, {"pg_node_tree", "pg_ndistinct", "pg_dependencies", "pg_mcv_list"})) {
        throw Error(
            "column {} cannot be loaded by a script, because the server accepts no value of type "
            "{}. Pick others with --columns",
            quote_identifier(column.name), closed->name);
    }
    if (find_inner_type(type, {"regproc", "regoper"}) != nullptr) {
        table.notes.push_back(
            fmt::format("in column {}, an overloaded function or operator is written as its oid, "
                        "which may mean another object in another database",
                        quote_identifier(column.name)));
    }
}

/// Drops the type, so that the values print in hexadecimal, or refuses the table.
void require_output(ExportColumn& column, const ExportRequest& request, ExportTable& table) {
    const Type& type = *column.declared.type;
    if (type.can(TypeOperation::output)) {
        if (request.format == RowFormat::sql) {
            require_server_input(column, table);
        }
        return;
    }
    if (!request.raw) {
        throw Error(
            "column {} cannot be printed: {}. Pick others with --columns, or add --raw for its "
            "bytes in hexadecimal",
            quote_identifier(column.name), type.why_not(TypeOperation::output));
    }
    table.notes.push_back(fmt::format("column {} is printed as its stored bytes: {}",
                                      quote_identifier(column.name),
                                      type.why_not(TypeOperation::output)));
    column.declared = {};
}

class ExportPlanner {
public:
    ExportPlanner(const DataDirectory& directory, const ExportRequest& request)
        : directory_(directory), request_(request) {
        plan_.catalog = std::make_unique<Catalog>(
            directory, request.salvage ? OnDamage::assume : OnDamage::fail);
    }

    ExportPlan run() && {
        if (request_.tables.empty()) {
            for (const Relation& relation : catalog().relations(only_database())) {
                if (is_user_table(relation) && relation.locator &&
                    request_.is_wanted(relation.row.oid)) {
                    add(relation);
                }
            }
        }
        std::set<Oid> databases;
        if (request_.database) {
            databases.insert(choose_database(*request_.database, catalog()).oid);
        }
        std::set<const Relation*> named;
        for (const std::string& typed : request_.tables) {
            const RelationSearch search(typed, Sought::with_rows, databases);
            if (const std::optional<Locator>& file = search.file(); file && gives_all_types()) {
                add_by_types(*file, catalog().find(*file));
                continue;
            }
            const Relation& relation = find(search);
            if (gives_all_types() && relation.locator) {
                add_by_types(*relation.locator, &relation);
            } else if (named.insert(&relation).second && request_.is_wanted(relation.row.oid)) {
                add(relation);
            }
        }
        name_files();
        return std::move(plan_);
    }

private:
    const Catalog& catalog() const { return *plan_.catalog; }
    bool gives_all_types() const { return request_.types && !request_.dropped_columns; }

    TableCatalog& tables_of(Oid database) {
        std::unique_ptr<TableCatalog>& tables = plan_.databases[database];
        if (!tables) {
            tables = std::make_unique<TableCatalog>(
                directory_, catalog(), database,
                request_.format == RowFormat::sql
                    ? sql_type_settings()
                    : TypeSettings{.money_locale = request_.money_locale});
        }
        return *tables;
    }

    Oid only_database() const {
        std::vector<const DatabaseRow*> databases = chosen_databases(catalog(), request_.database);
        if (!request_.database) {
            std::erase_if(databases, [&](const DatabaseRow* database) {
                return std::ranges::none_of(catalog().relations(database->oid), is_user_table);
            });
        }
        if (databases.empty()) {
            throw Error("no database has any table at that moment");
        }
        if (databases.size() > 1) {
            std::string names;
            for (const DatabaseRow* database : databases) {
                names += (names.empty() ? ": " : ", ") + quote_identifier(database->name);
            }
            throw Error("{} databases have tables{}; choose one with -d", databases.size(), names);
        }
        return databases.front()->oid;
    }

    const Relation& find(const RelationSearch& search) const {
        try {
            return search.find_one(catalog());
        } catch (const NoSuchRelation& error) {
            if (search.file()) {
                throw Error("{}; with --salvage, --types can give its columns", error.what());
            }
            if (const std::vector<std::string> problems = catalog().problems(); !problems.empty()) {
                throw DataError(
                    "{}, but the catalogs are damaged: {}. With --types, -t also takes a file, as "
                    "base/5/16384",
                    error.what(), problems.front());
            }
            throw;
        }
    }

    void add(const Relation& relation) {
        ExportTable table{relation.name};
        try {
            fill(table, relation);
        } catch (const Error&) {
            table.refusal = std::current_exception();
        }
        plan_.tables.push_back(std::move(table));
    }

    void add_by_types(const Locator& file, const Relation* relation) {
        const Relation* toast = relation != nullptr
                                    ? catalog().find(relation->database, relation->row.toast_table)
                                    : nullptr;
        std::optional<std::string> toast_path;
        if (toast != nullptr && toast->locator) {
            toast_path = directory_.relation_path(*toast->locator);
        }
        ExportTable table = plan_bare_file(directory_.relation_path(file), toast_path,
                                           directory_.version(), request_);
        table.name = relation != nullptr ? relation->name : QualifiedName{};
        if (catalog().find_database(file.database) != nullptr) {
            table.encoding = tables_of(file.database).encoding();
        }
        plan_.tables.push_back(std::move(table));
    }

    void require_readable(const Relation& leaf) const {
        const ClassRow& row = leaf.row;
        if (!leaf.locator ||
            (row.kind != RelationKind::table && row.kind != RelationKind::materialized_view &&
             row.kind != RelationKind::toast_table)) {
            throw Error("{} is not a table with rows of its own: it is of the kind \"{}\"",
                        to_string(leaf.name), kind_name(row.kind));
        }
        if (row.access_method != access_method::heap) {
            throw Error("{} is stored by another access method than heap", to_string(leaf.name));
        }
        if (row.persistence == Persistence::unlogged && !request_.salvage &&
            directory_.control().status != ClusterStatus::shut_down) {
            throw Error(
                "{} is unlogged, so its rows are known only in a cluster that was shut down "
                "cleanly; --salvage reads what its files hold",
                to_string(leaf.name));
        }
    }

    /// COPY leaves out generated columns. The other formats lose nothing that is stored.
    std::vector<std::size_t> choose_columns(const Table& described, ExportTable& table) const {
        std::vector<std::size_t> chosen;
        for (const std::string& typed : request_.columns) {
            const ColumnRow& column =
                described.columns[chosen.emplace_back(described.require_column(typed))];
            if (is_virtual(column)) {
                throw Error("column {} is virtual: only the server can compute it",
                            quote_identifier(column.name));
            }
        }
        const bool as_copy =
            request_.format == RowFormat::text || request_.format == RowFormat::csv;
        for (std::size_t index = 0; index < described.columns.size(); ++index) {
            const ColumnRow& column = described.columns[index];
            if (column.is_dropped ? request_.dropped_columns
                                  : request_.columns.empty() &&
                                        (as_copy ? column.generated == 0 : !is_virtual(column))) {
                chosen.push_back(index);
            } else if (is_virtual(column) && !as_copy && request_.columns.empty()) {
                table.notes.push_back(fmt::format("column {} is virtual, and is left out",
                                                  quote_identifier(column.name)));
            }
        }
        return chosen;
    }

    void fill(ExportTable& table, const Relation& relation) {
        TableCatalog& tables = tables_of(relation.database);
        table.encoding = tables.encoding();
        const std::vector<const Relation*> leaves = tables.partitions().leaves_of(relation);
        for (const Relation* leaf : leaves) {
            require_readable(*leaf);
        }
        const Table& whole = tables.describe(relation);
        if (request_.dropped_columns && !relation.locator) {
            throw Error("each partition has its own dropped columns, so name a partition");
        }
        if (request_.format == RowFormat::sql && !relation.locator) {
            table.notes.emplace_back("the script makes one plain table for all its partitions");
        }
        const std::vector<std::size_t> chosen = choose_columns(whole, table);
        for (const Relation* leaf : leaves) {
            const Table& described = tables.describe(*leaf);
            ExportPart part{leaf->locator, directory_.relation_path(*leaf->locator), std::nullopt,
                            described.cutter};
            part.is_logged = leaf->row.persistence == Persistence::permanent;
            for (const std::size_t index : chosen) {
                part.picks.push_back(leaf == &relation
                                         ? index
                                         : described.require_column(whole.columns[index].name));
                if (described.toast && whole.columns[index].length == -1) {
                    part.toast_path = directory_.relation_path(*described.toast);
                }
            }
            table.parts.push_back(std::move(part));
        }
        std::vector<DeclaredType> given;
        if (request_.types) {
            given = parse_type_names(*request_.types, directory_.version());
            std::ranges::reverse(given);
        }
        for (const std::size_t index : chosen) {
            const ColumnRow& column = whole.columns[index];
            if (column.is_dropped) {
                add_dropped_column(table, tables, whole, column, given);
            } else {
                table.columns.push_back({column.name, whole.types[index], column.not_null});
                require_output(table.columns.back(), request_, table);
            }
        }
        if (!given.empty()) {
            throw Error("--types has more types than the table has dropped columns");
        }
        if (request_.format == RowFormat::sql && !request_.deleted && !request_.salvage) {
            find_primary_key(table, tables, whole, chosen);
        }
        if (request_.format == RowFormat::sql && directory_.version() >= PgVersion::v18) {
            drop_unvalidated_not_null(table, relation, chosen);
        }
    }

    /// A column whose not-null constraint is NOT VALID may have nulls.
    void drop_unvalidated_not_null(ExportTable& table, const Relation& relation,
                                   const std::vector<std::size_t>& chosen) const {
        catalog().scan(relation.database, "pg_constraint", [&](const RowValues& row) {
            if (row.get<char>("contype") != 'n' || row.get_bool("convalidated") ||
                row.get<Oid>("conrelid") != relation.row.oid) {
                return;
            }
            const std::vector<std::int16_t> numbers = row.get_array<std::int16_t>("conkey");
            for (std::size_t place = 0; place < chosen.size(); ++place) {
                if (std::ranges::count(numbers, static_cast<int>(chosen[place] + 1)) > 0) {
                    table.columns[place].not_null = false;
                }
            }
        });
    }

    /// `given` has the types that the user named and that are still to be used, the next last.
    static void add_dropped_column(ExportTable& table, TableCatalog& tables, const Table& whole,
                                   const ColumnRow& column, std::vector<DeclaredType>& given) {
        ExportColumn result{fmt::format("dropped_{}", column.number)};
        const std::optional<TableCatalog::FormerColumn> former = tables.find_former(column);
        if (former) {
            result.declared = tables.types().of(former->row);
            const bool is_taken =
                whole.find_column(former->row.name) ||
                std::ranges::count(table.columns, former->row.name, &ExportColumn::name) > 0;
            result.name = is_taken ? result.name : former->row.name;
            if (former->missing_value) {
                table.parts.front().cutter.set_missing_value(column.number - 1,
                                                             *former->missing_value);
            }
        }
        if (!given.empty()) {
            result.declared = given.back();
            given.pop_back();
            if (result.declared.type->layout.width != std::max<int>(column.length, 0)) {
                throw Error(
                    "dropped column {} cannot have been of type {}: its values have another length",
                    column.number, to_string(result.declared));
            }
        }
        if (result.declared.type == nullptr || !result.declared.type->can(TypeOperation::output)) {
            result.declared = {};
            table.notes.push_back(
                fmt::format("the type of dropped column {} is no longer known, so it is "
                            "printed as its stored bytes; --types can give it",
                            column.number));
        }
        table.notes.push_back(
            fmt::format("column {} was dropped: it is null in the rows written since{}",
                        quote_identifier(result.name),
                        former ? "" : ", and in those from before it was added"));
        table.columns.push_back(std::move(result));
    }

    static void find_primary_key(ExportTable& table, TableCatalog& tables, const Table& whole,
                                 const std::vector<std::size_t>& chosen) {
        for (const IndexDefinition& index : tables.indexes().of(whole.relation->row.oid)) {
            for (const IndexedColumn& key : index.is_primary && !index.is_exclusion
                                                ? index.key_columns()
                                                : index.key_columns().first(0)) {
                const auto place =
                    std::ranges::find(chosen, static_cast<std::size_t>(key.table_column - 1));
                if (place == chosen.end()) {
                    table.primary_key.clear();
                    return;
                }
                table.primary_key.push_back(table.columns[place - chosen.begin()].name);
            }
        }
    }

    void name_files() const {
        std::vector<std::string> paths;
        for (const ExportTable& table : plan_.tables) {
            for (const ExportPart& part :
                 table.refusal ? std::span<const ExportPart>() : table.parts) {
                paths.push_back(part.path);
                if (part.toast_path) {
                    paths.push_back(*part.toast_path);
                }
            }
        }
        directory_.fs().will_open(paths);
    }

    const DataDirectory& directory_;
    const ExportRequest& request_;
    ExportPlan plan_;
};

}  // namespace

std::vector<const DatabaseRow*> chosen_databases(const Catalog& catalog,
                                                 const std::optional<std::string>& name) {
    if (name) {
        return {&choose_database(*name, catalog)};
    }
    std::vector<const DatabaseRow*> chosen;
    chosen.reserve(catalog.databases().size());
    for (const DatabaseRow& database : catalog.databases()) {
        chosen.push_back(&database);
    }
    return chosen;
}

ExportPlan plan_export(const DataDirectory& directory, const ExportRequest& request) {
    return ExportPlanner(directory, request).run();
}

ExportTable plan_bare_file(const std::string& path, const std::optional<std::string>& toast_path,
                           PgVersion version, const ExportRequest& request) {
    ExportTable table;
    std::vector<ColumnRow> stored;
    std::vector<std::size_t> picks;
    for (const DeclaredType declared : parse_type_names(request.types.value_or(""), version)) {
        const TypeLayout layout = declared.type->layout;
        picks.push_back(stored.size());
        stored.push_back(
            {.length = static_cast<std::int16_t>(layout.width == 0 ? -1 : layout.width),
             .alignment = layout.alignment});
        table.columns.push_back({fmt::format("column{}", stored.size()), declared});
        require_output(table.columns.back(), request, table);
    }
    table.parts.push_back({std::nullopt, path, toast_path, RowCutter(stored), picks, false});
    return table;
}

}  // namespace walkit
