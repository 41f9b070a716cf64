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
                             Oid database, Lsn lsn, const TypeSettings& settings)
    : tuples(history, lsn),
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

std::shared_ptr<CatalogMoment> TableVersions::moment(Oid database, Lsn lsn) {
    constexpr std::uint64_t most_kept = 16;
    if (const auto known = moments_.find(database);
        known != moments_.end() && known->second.first.contains(lsn)) {
        return known->second.second;
    }
    auto made = std::make_shared<CatalogMoment>(*directory_, *history_, database, lsn,
                                                request_->type_settings);
    if (++moments_made_ % most_kept == 0) {
        forget();
    }
    moments_[database] = {history_->stable_span(database, lsn), made};
    return made;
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
std::shared_ptr<const TableVersion> TableVersions::describe(Oid database, Lsn lsn, LsnSpan& span,
                                                            Find find) {
    const auto version = std::make_shared<TableVersion>();
    span = history_->stable_span(database, lsn);
    try {
        version->moment = moment(database, lsn);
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
            span = history_->stable_span(database, relation.row.oid, lsn);
        }
    } catch (const DataError& error) {
        version->unknown_because = error.what();
    }
    return version;
}

const std::shared_ptr<const TableVersion>& TableVersions::of_file(const Locator& file, Lsn lsn) {
    if (const auto known = by_file_.find(file);
        known != by_file_.end() && known->second.first.contains(lsn)) {
        return known->second.second;
    }
    LsnSpan span;
    std::shared_ptr<const TableVersion> version =
        describe(file.database, lsn, span, [&](TableVersion& it) -> const Relation& {
            const Relation* relation = it.moment->catalog.find(file);
            if (relation == nullptr) {
                throw DataError("the catalogs name no table with that file");
            }
            return *relation;
        });
    if (!version->unknown_because.empty()) {
        const NamedFile* named = names_->find(file, lsn);
        const TableSelection& selection = selection_->value();
        version = std::make_shared<TableVersion>(TableVersion{
            .unknown_because = version->unknown_because,
            .name = named != nullptr ? named->text : to_string(file),
            .is_selected = named != nullptr
                               ? named->kind == RelationKind::table && !named->is_catalog &&
                                     selection.may_allow(file.database, named->relation)
                               : !selection.names_tables()});
    }
    return (by_file_[file] = {span, std::move(version)}).second;
}

std::shared_ptr<const TableVersion> TableVersions::of_table(Oid database, Oid table, Lsn lsn) {
    const NamedFile* named = names_->find(database, table, lsn);
    LsnSpan span;
    std::shared_ptr<const TableVersion> version =
        describe(database, lsn, span, [&](TableVersion& it) -> const Relation& {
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
