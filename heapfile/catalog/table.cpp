#include "heapfile/catalog/table.h"

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/catalog/catalog_file.h"
#include "heapfile/catalog/sql_names.h"
#include "heapfile/cluster/status/outcomes.h"
#include "heapfile/types/stored_value.h"

namespace walkit {
namespace {

/// attmissingval is an array with the value as its one element.
ByteVector only_element(Bytes stored_array, const ColumnRow& column) {
    ByteVector expanded;
    const std::vector<std::optional<Bytes>> elements =
        array_elements(inline_payload(stored_array, {0, 8}, expanded), layout_of(column));
    if (elements.size() != 1 || !elements.front()) {
        throw DataError("pg_attribute has a broken attmissingval for column {}", column.name);
    }
    return {elements.front()->begin(), elements.front()->end()};
}

}  // namespace

std::optional<std::size_t> Table::find_column(std::string_view column) const {
    for (std::size_t index = 0; index < columns.size(); ++index) {
        if (!columns[index].is_dropped && columns[index].name == column) {
            return index;
        }
    }
    return std::nullopt;
}

std::optional<std::size_t> Table::find_typed_column(std::string_view typed) const {
    const std::optional<std::size_t> index = find_column(typed);
    return index ? index
                 : find_column(typed.starts_with('"') ? parse_sql_name(typed) : to_lower(typed));
}

std::size_t Table::require_column(std::string_view typed) const {
    const std::optional<std::size_t> index = find_typed_column(typed);
    if (!index) {
        throw Error("{} has no column {}", name(), typed);
    }
    return *index;
}

bool is_user_table(const Relation& relation) {
    const ClassRow& row = relation.row;
    return (row.kind == RelationKind::table || row.kind == RelationKind::partitioned_table) &&
           row.oid >= first_user_oid && row.persistence != Persistence::temporary &&
           row.rewrites == Oid::invalid && relation.name.schema != "information_schema";
}

TableCatalog::TableCatalog(const DataDirectory& directory, const Catalog& catalog, Oid database,
                           TypeSettings settings)
    : directory_(&directory),
      catalog_(&catalog),
      database_(database),
      types_(directory, catalog, database, std::move(settings)),
      partitions_(catalog, database) {}

TextEncoding TableCatalog::encoding() const {
    const std::optional<TextEncoding> found = find_encoding(database().encoding);
    if (!found) {
        throw DataError("database {} has the unknown encoding {}", database().name,
                        database().encoding);
    }
    return *found;
}

const IndexCatalog& TableCatalog::indexes() {
    return indexes_ ? *indexes_ : indexes_.emplace(*catalog_, database_);
}

const ByteVector& TableCatalog::missing_value(const ColumnRow& column) {
    if (!missing_values_) {
        std::map<std::pair<Oid, std::int16_t>, ByteVector> values;
        catalog_->scan(database_, "pg_attribute", [&](const RowValues& row) {
            if (const std::optional<Bytes> stored = row.stored("attmissingval")) {
                values[{row.get<Oid>("attrelid"), row.get<std::int16_t>("attnum")}].assign(
                    stored->begin(), stored->end());
            }
        });
        missing_values_ = std::move(values);
    }
    const auto found = missing_values_->find({column.relation, column.number});
    if (found == missing_values_->end()) {
        throw DataError("pg_attribute lacks the value that older rows have in column {}",
                        column.name);
    }
    return found->second;
}

const Table& TableCatalog::describe(const Relation& relation) {
    if (const auto known = tables_.find(relation.row.oid); known != tables_.end()) {
        return known->second;
    }
    const std::span<const ColumnRow> columns = catalog_->columns(relation);
    if (columns.size() != static_cast<std::size_t>(relation.row.column_count)) {
        throw DataError("pg_attribute does not list the columns of {}; --types can give them",
                        to_string(relation.name));
    }
    Table table{&relation, columns, {}, RowCutter(columns)};
    for (std::size_t index = 0; index < columns.size(); ++index) {
        const ColumnRow& column = columns[index];
        table.types.push_back(column.is_dropped ? DeclaredType{} : types_.of(column));
        if (column.has_missing_value && !column.is_dropped) {
            table.cutter.set_missing_value(index, only_element(missing_value(column), column));
        }
    }
    if (const Relation* toast = catalog_->find(database_, relation.row.toast_table)) {
        table.toast = toast->locator;
    }
    return tables_.emplace(relation.row.oid, std::move(table)).first->second;
}

std::optional<TableCatalog::FormerColumn> TableCatalog::find_former(
    const ColumnRow& dropped) const {
    const Relation* pg_attribute = catalog_->find(database_, catalog_oid::pg_attribute);
    if (pg_attribute == nullptr || !pg_attribute->locator) {
        return std::nullopt;
    }
    RowJudge judge(*directory_);
    std::map<Xid, FormerColumn> by_remover;
    std::vector<Xid> droppers;
    const auto look_at = [&](TupleView tuple, ItemPointer /*place*/) {
        const ColumnRow row = ColumnRow::decode(tuple, version());
        const RowFate fate = judge.fate_of(tuple);
        if (row.relation != dropped.relation || row.number != dropped.number ||
            fate.inserted != RowFate::Step::done) {
            return;
        }
        if (row.is_dropped) {
            droppers.push_back(tuple.xmin());
        } else if (row.length == dropped.length && row.alignment == dropped.alignment) {
            FormerColumn& former = by_remover[fate.remover] = {row};
            if (const auto missing =
                    RowValues(tuple, catalog_->columns(*pg_attribute)).stored("attmissingval");
                missing && row.has_missing_value) {
                former.missing_value = only_element(*missing, row);
            }
        }
    };
    visit_tuples(*directory_, *pg_attribute->locator, look_at,
                 [](BlockNumber /*block*/, const DataError& /*error*/) {});
    for (const Xid dropper : droppers) {
        if (const auto found = by_remover.find(dropper); found != by_remover.end()) {
            return found->second;
        }
    }
    return std::nullopt;
}

}  // namespace walkit
