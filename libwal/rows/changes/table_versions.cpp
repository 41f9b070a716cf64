#include "libwal/rows/changes/table_versions.h"

#include <algorithm>

namespace walkit {
namespace {

/// Whether its text depends on more of the catalogs than the labels of enums.
bool follows_other_objects(const Type& type) {
    return (type.lookups != nullptr && type.form != TypeForm::enumeration) ||
           type.form == TypeForm::composite ||
           (type.element != nullptr && follows_other_objects(*type.element));
}

/// So that id=007 finds 7, and a time in any zone finds its moment.
std::string as_printed(const std::string& typed, DeclaredType declared, PgVersion version,
                       const TextEncoding& encoding) {
    const Type& type = *declared.type;
    if (!type.can(TypeOperation::input) || !type.can(TypeOperation::output)) {
        return typed;
    }
    try {
        ByteVector buffer;
        TextBuffer text;
        type.output(type.input(typed, declared.modifier, {.version = version, .encoding = encoding},
                               buffer),
                    text);
        return std::string(text.view());
    } catch (const DataError&) {
        return typed;  // Another table's column of that name may have another type.
    }
}

}  // namespace

CatalogMoment::CatalogMoment(const DataDirectory& directory, const CatalogHistory& history,
                             Oid database, Viewpoint view, const TypeSettings& settings)
    : tuples(history, view),
      catalog(directory, OnDamage::fail, &tuples),
      tables(directory, catalog, database, settings) {
    if (catalog.find_database(database) == nullptr) {
        throw DataError("the data directory has no database {}", database);
    }
    catalog.relations(database);
}

TableSelection::TableSelection(const NameHistory& names, const ChangeRequest& request)
    : databases_(choose_databases(request.databases, names)) {
    for (const std::string& typed : request.tables) {
        const std::vector<const NamedFile*> periods =
            find_periods(names, RelationSearch(typed, Sought::with_rows, databases_));
        bool has_table = false;
        for (const NamedFile* period : periods) {
            const bool is_partitioned = period->kind == RelationKind::partitioned_table;
            if ((is_partitioned || period->kind == RelationKind::table) && !period->is_catalog) {
                has_table = true;
                has_partitioned_ = has_partitioned_ || is_partitioned;
                tables_.emplace(period->database, period->relation);
            }
        }
        if (!has_table) {
            const NamedFile& other = *periods.front();
            throw Error("only users' tables have row changes, and not the {} {}",
                        other.is_catalog ? "system relation" : kind_name(other.kind), other.text);
        }
    }
}

void TableVersions::forget() {
    by_file_.clear();
    moments_.clear();
}

std::shared_ptr<CatalogMoment> TableVersions::moment(Oid database, Viewpoint view) {
    constexpr std::uint64_t most_kept = 16;
    const ViewSpan span = history_->stable_span(database, view);
    if (const auto known = moments_.find(database);
        known != moments_.end() && known->second.first == span) {
        return known->second.second;
    }
    auto made = std::make_shared<CatalogMoment>(*directory_, *history_, database, view,
                                                request_->type_settings);
    if (++moments_made_ % most_kept == 0) {
        forget();
    }
    moments_[database] = {span, made};
    return made;
}

ViewSpan TableVersions::stable_span(Oid database, Oid table, Viewpoint view) const {
    return table == Oid::invalid ? history_->stable_span(database, view)
                                 : history_->stable_span(database, table, view);
}

bool TableVersions::is_selected(const Relation& relation, std::span<const Oid> lineage) const {
    const TableSelection& selection = selection_->value();
    const auto is_named = [&](Oid table) { return selection.names(relation.database, table); };
    return is_user_table(relation) && selection.allows_database(relation.database) &&
           (!selection.names_tables() || std::ranges::any_of(lineage, is_named));
}

void TableVersions::fill(TableVersion& version, const Relation& relation) {
    TableCatalog& tables = version.moment->tables;
    const Table& table = tables.describe(relation);
    version.encoding = tables.encoding();
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
        if (holds_values(table.columns[index])) {
            version.columns.push_back(index);
        }
    }
    if (const IndexDefinition* key = tables.indexes().row_key(relation.row.oid)) {
        version.key_is_deferrable = !key->is_immediate;
        for (const IndexedColumn& column : key->key_columns()) {
            version.key.push_back(column.table_column - 1);
        }
    }
    has_met_table_ = true;
    for (const ColumnCondition& condition : request_->conditions) {
        const std::optional<std::size_t> index = table.find_typed_column(condition.column);
        if (!index || !holds_values(table.columns[*index])) {
            version.is_selected = false;
            continue;
        }
        condition_columns_met_.insert(condition.column);
        version.conditions.emplace_back(*index, as_printed(condition.value, table.types[*index],
                                                           tables.version(), version.encoding));
    }
    version.table = &table;
}

template <class Find>
TableVersions::KnownVersion TableVersions::describe(Oid database, Viewpoint view, Find find) {
    const auto version = std::make_shared<TableVersion>();
    Oid table{};
    try {
        version->moment = moment(database, view);
        const Relation& relation = find(*version);
        version->name = to_string(relation.name);
        const std::vector<Oid> lineage =
            version->moment->tables.partitions().lineage_of(relation.row.oid);
        version->partition_root = lineage.back();
        version->is_selected = is_selected(relation, lineage);
        if (version->is_selected) {
            fill(*version, relation);
        }
        if (version->table == nullptr ||
            std::ranges::none_of(version->table->types, [](DeclaredType declared) {
                return declared.type != nullptr && follows_other_objects(*declared.type);
            })) {
            table = relation.row.oid;
        }
    } catch (const DataError& error) {
        version->unknown_because = error.what();
    }
    return {version, table, stable_span(database, table, view)};
}

const std::shared_ptr<const TableVersion>& TableVersions::of_file(const Locator& file,
                                                                  Viewpoint view) {
    if (const auto found = by_file_.find(file); found != by_file_.end()) {
        // The second test is for a writer whose DDL, a temporary table say, is not about this one.
        const KnownVersion& known = found->second;
        if (known.span.contains(view) ||
            known.span == stable_span(file.database, known.table, view)) {
            return known.version;
        }
    }
    KnownVersion made = describe(file.database, view, [&](TableVersion& it) -> const Relation& {
        const Relation* relation = it.moment->catalog.find(file);
        if (relation == nullptr) {
            throw DataError("the catalogs name no table with that file");
        }
        return *relation;
    });
    if (!made.version->unknown_because.empty()) {
        const NamedFile* named = names_->find(file, view.lsn);
        const TableSelection& selection = selection_->value();
        made.version = std::make_shared<TableVersion>(TableVersion{
            .unknown_because = made.version->unknown_because,
            .name = named != nullptr ? named->text : to_string(file),
            .is_selected = named != nullptr
                               ? named->kind == RelationKind::table && !named->is_catalog &&
                                     selection.may_allow(file.database, named->relation)
                               : !selection.names_tables()});
    }
    return (by_file_[file] = std::move(made)).version;
}

std::shared_ptr<const TableVersion> TableVersions::of_table(Oid database, Oid table,
                                                            Viewpoint view) {
    const NamedFile* named = names_->find(database, table, view.lsn);
    const auto [version, its_table, span] =
        describe(database, view, [&](TableVersion& it) -> const Relation& {
            const Relation* relation = it.moment->catalog.find(database, table);
            if (relation == nullptr) {
                throw DataError("the catalogs have no table {}", table);
            }
            return *relation;
        });
    if (version->unknown_because.empty()) {
        return version;
    }
    return std::make_shared<TableVersion>(
        TableVersion{.unknown_because = version->unknown_because,
                     .name = named != nullptr ? named->text : std::to_string(raw(table)),
                     .is_selected = selection_->value().may_allow(database, table)});
}

void TableVersions::require_condition_columns() const {
    for (const ColumnCondition& condition : request_->conditions) {
        if (has_met_table_ && !condition_columns_met_.contains(condition.column)) {
            throw Error("--where names the column {}, which none of the changed tables has",
                        condition.column);
        }
    }
}

}  // namespace walkit
