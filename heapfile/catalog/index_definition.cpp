#include "heapfile/catalog/index_definition.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "heapfile/base/error.h"
#include "heapfile/cluster/configuration.h"
#include "heapfile/types/type.h"

namespace walkit {
namespace {

constexpr std::size_t max_index_columns = 32;

/// An int2vector or an oidvector of at least `count` elements.
template <Plain T>
std::vector<T> read_index_vector(const RowValues& row, std::string_view column, std::size_t count) {
    std::vector<T> values = row.get_array<T>(column);
    if (values.size() < count) {
        throw DataError("{} has {} elements for {} columns", column, values.size(), count);
    }
    return values;
}

void apply_index_option(IndexDefinition& index, std::string_view option) {
    const std::string_view name = option.substr(0, option.find('='));
    const std::string_view value = option.substr(std::min(name.size() + 1, option.size()));
    if (name == "deduplicate_items") {
        index.deduplicates = parse_boolean_setting(value).value_or(true);
    } else if (name == "fillfactor") {
        // The server also takes a fraction, and rounds it to even.
        double percent = 0;
        std::from_chars(value.data(), value.data() + value.size(), percent);
        if (percent >= 9.5 && percent <= 100.5) {
            index.fillfactor = static_cast<std::size_t>(std::nearbyint(percent));
        }
    }
}

}  // namespace

bool IndexDefinition::has_expressions() const {
    return std::ranges::any_of(
        columns, [](const IndexedColumn& column) { return column.table_column == 0; });
}

IndexCatalog::IndexCatalog(const Catalog& catalog, Oid database)
    : catalog_(&catalog), database_(database) {
    read_operator_classes();
    catalog.scan(database, "pg_index", [&](const RowValues& row) {
        IndexDefinition index = read_index(row);
        by_table_[index.table].push_back(std::move(index));
    });
    for (auto& [table, indexes] : by_table_) {
        std::ranges::sort(indexes, {},
                          [](const IndexDefinition& index) { return index.relation->row.oid; });
    }
    read_options();
}

void IndexCatalog::read_operator_classes() {
    constexpr std::int16_t equal_image_support = 4;
    constexpr Oid btvarstrequalimage{5050};
    constexpr Oid btequalimage{5051};

    std::map<std::tuple<Oid, Oid, std::int16_t>, Oid> functions;
    catalog_->scan(database_, "pg_amproc", [&](const RowValues& row) {
        const auto type = row.get<Oid>("amproclefttype");
        if (type == row.get<Oid>("amprocrighttype")) {
            functions[{row.get<Oid>("amprocfamily"), type, row.get<std::int16_t>("amprocnum")}] =
                row.get<Oid>("amproc");
        }
    });
    catalog_->scan(database_, "pg_opclass", [&](const RowValues& row) {
        const auto oid = row.get<Oid>("oid");
        OperatorClass& entry = operator_classes_[oid];
        entry.name = row.get_name("opcname");
        entry.input_type = row.get<Oid>("opcintype");
        entry.is_builtin = oid < first_user_oid && row.get<Oid>("opcnamespace") == catalog_schema;
        entry.is_default = row.get_bool("opcdefault");
        if (row.get<Oid>("opcmethod") != access_method::btree) {
            return;
        }
        const auto family = row.get<Oid>("opcfamily");
        const Oid equal_image = functions[{family, entry.input_type, equal_image_support}];
        if (equal_image == btequalimage) {
            // Catalogs from before November 2023 wrongly promise this of intervals.
            entry.equal_image = entry.input_type == type_oid::interval
                                    ? OperatorClass::EqualImage::never
                                    : OperatorClass::EqualImage::always;
        } else if (equal_image == btvarstrequalimage) {
            entry.equal_image = OperatorClass::EqualImage::if_deterministic;
        } else if (equal_image != Oid::invalid) {
            entry.equal_image = OperatorClass::EqualImage::unknown;
        }
    });
}

IndexDefinition IndexCatalog::read_index(const RowValues& row) const {
    const auto oid = row.get<Oid>("indexrelid");
    IndexDefinition index{.relation = catalog_->find(database_, oid),
                          .table = row.get<Oid>("indrelid"),
                          .key_count = row.get<std::uint16_t>("indnkeyatts")};
    const std::size_t count = row.get<std::uint16_t>("indnatts");
    if (index.relation == nullptr) {
        throw DataError("pg_index lists index {}, which pg_class lacks", oid);
    }
    if (index.key_count == 0 || index.key_count > count || count > max_index_columns) {
        throw DataError("index {} cannot have {} key columns among {}", oid, index.key_count,
                        count);
    }
    index.is_unique = row.get_bool("indisunique");
    index.nulls_not_distinct =
        row.has_column("indnullsnotdistinct") && row.get_bool("indnullsnotdistinct");
    index.is_primary = row.get_bool("indisprimary");
    index.is_exclusion = row.get_bool("indisexclusion");
    index.is_replica_identity = row.get_bool("indisreplident");
    index.is_immediate = row.get_bool("indimmediate");
    index.is_valid = row.get_bool("indisvalid");
    index.is_ready = row.get_bool("indisready") && row.get_bool("indislive");
    index.predicate = row.get_text("indpred");
    index.expressions = row.get_text("indexprs");

    const auto numbers = read_index_vector<std::int16_t>(row, "indkey", count);
    const auto classes = read_index_vector<Oid>(row, "indclass", index.key_count);
    const auto collations = read_index_vector<Oid>(row, "indcollation", index.key_count);
    const auto options = read_index_vector<std::int16_t>(row, "indoption", index.key_count);
    const Relation* table = catalog_->find(database_, index.table);
    for (std::size_t at = 0; at < count; ++at) {
        if (table == nullptr || numbers[at] < 0 || numbers[at] > table->row.column_count) {
            throw DataError("index {} is on column {} of relation {}, which does not exist", oid,
                            numbers[at], index.table);
        }
        IndexedColumn& column = index.columns.emplace_back(IndexedColumn{numbers[at]});
        if (at < index.key_count) {
            const auto found = operator_classes_.find(classes[at]);
            if (found == operator_classes_.end()) {
                throw DataError("index {} has operator class {}, which pg_opclass lacks", oid,
                                classes[at]);
            }
            column.operator_class = &found->second;
            column.collation = collations[at];
            column.descending = (options[at] & 1) != 0;
            column.nulls_first = (options[at] & 2) != 0;
        }
    }
    return index;
}

void IndexCatalog::read_options() {
    std::map<Oid, IndexDefinition*> by_oid;
    for (auto& [table, indexes] : by_table_) {
        for (IndexDefinition& index : indexes) {
            by_oid[index.relation->row.oid] = &index;
        }
    }
    catalog_->scan(database_, "pg_class", [&](const RowValues& row) {
        if (const auto found = by_oid.find(row.get<Oid>("oid")); found != by_oid.end()) {
            for (const std::string& option : row.get_text_array("reloptions")) {
                apply_index_option(*found->second, option);
            }
        }
    });
}

std::span<const IndexDefinition> IndexCatalog::of(Oid table) const {
    const auto found = by_table_.find(table);
    return found == by_table_.end() ? std::span<const IndexDefinition>() : found->second;
}

const IndexDefinition* IndexCatalog::row_key(Oid table) const {
    const auto rank = [](const IndexDefinition& index) {
        return std::tuple(!index.is_primary, !index.is_replica_identity, !index.is_immediate,
                          index.key_count);
    };
    const IndexDefinition* best = nullptr;
    for (const IndexDefinition& index : of(table)) {
        if (!index.is_unique || !index.is_valid || index.is_partial() || index.has_expressions()) {
            continue;
        }
        const std::span<const ColumnRow> columns =
            catalog_->columns(*catalog_->find(database_, table));
        const bool has_no_nulls =
            !columns.empty() &&
            std::ranges::all_of(index.key_columns(), [&](const IndexedColumn& column) {
                return columns[column.table_column - 1].not_null;
            });
        if (has_no_nulls && (best == nullptr || rank(index) < rank(*best))) {
            best = &index;
        }
    }
    return best;
}

}  // namespace walkit
