#include "libwal/load/target/table_facts.h"

#include <algorithm>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/catalog/partition_tree.h"

namespace walkit {
namespace {

/// For a column that older releases lack.
bool flag_or(const RowValues& row, std::string_view column, bool otherwise) {
    return row.has_column(column) ? row.get_bool(column) : otherwise;
}

}  // namespace

SchemaFacts::SchemaFacts(const Catalog& catalog, Oid database)
    : catalog_(catalog), database_(database) {
    read_classes();
    read_constraints();
    read_partitioning();
    read_publications();
}

void SchemaFacts::read_classes() {
    catalog_.scan(database_, "pg_class", [&](const RowValues& row) {
        const auto kind = row.get<RelationKind>("relkind");
        if (row.get<Oid>("oid") >= first_oid_past_catalogs &&
            (kind == RelationKind::table || kind == RelationKind::partitioned_table ||
             kind == RelationKind::foreign_table)) {
            tables_[row.get<Oid>("oid")] = {.options = row.get_text_array("reloptions"),
                                            .pages = row.get<std::uint32_t>("relpages"),
                                            .rows = row.get<float>("reltuples"),
                                            .has_row_security = row.get_bool("relrowsecurity"),
                                            .bound = row.get_text("relpartbound")};
        }
    });
    catalog_.scan(database_, "pg_attrdef", [&](const RowValues& row) {
        tables_[row.get<Oid>("adrelid")].defaults[row.get<std::int16_t>("adnum")] =
            row.get_text("adbin");
    });
    // Before 15, a partition's copy of a trigger counts as internal too.
    catalog_.scan(database_, "pg_trigger", [&](const RowValues& row) {
        if (!row.get_bool("tgisinternal") || row.get<Oid>("tgfoid") >= first_oid_past_catalogs ||
            row.get<Oid>("tgconstraint") == Oid::invalid) {
            tables_[row.get<Oid>("tgrelid")].triggers.emplace_back(row.get_name("tgname"));
        }
    });
}

void SchemaFacts::read_constraints() {
    catalog_.scan(database_, "pg_constraint", [&](const RowValues& row) {
        const auto kind = row.get<char>("contype");
        const auto table = row.get<Oid>("conrelid");
        if ((kind != 'c' && kind != 'f') || table == Oid::invalid ||
            !flag_or(row, "conenforced", true)) {
            return;
        }
        ConstraintFacts& constraint = constraints_[row.get<Oid>("oid")];
        constraint = {row.get<Oid>("oid"),
                      std::string(row.get_name("conname")),
                      table,
                      row.get<Oid>("conparentid"),
                      row.get_bool("convalidated"),
                      row.get_text("conbin"),
                      row.get<Oid>("confrelid"),
                      row.get<Oid>("conindid"),
                      row.get_array<std::int16_t>("conkey"),
                      row.get_array<std::int16_t>("confkey"),
                      row.get<char>("confmatchtype") == 'f',
                      flag_or(row, "conperiod", false)};
    });
    for (const auto& [oid, constraint] : constraints_) {
        tables_[constraint.table].constraints.push_back(&constraint);
    }
}

void SchemaFacts::read_partitioning() {
    PartitionTree tree(catalog_, database_);
    for (auto& [oid, table] : tables_) {
        if (const std::vector<Oid> lineage = tree.lineage_of(oid);
            lineage.size() > 1 && !table.bound.empty()) {
            table.parent = lineage[1];
            tables_[table.parent].partitions.push_back(oid);
        }
    }
    catalog_.scan(database_, "pg_partitioned_table", [&](const RowValues& row) {
        tables_[row.get<Oid>("partrelid")].key = {
            row.get<char>("partstrat"), row.get_array<std::int16_t>("partattrs"),
            row.get_array<Oid>("partclass"), row.get_array<Oid>("partcollation"),
            row.get_text("partexprs")};
    });
}

void SchemaFacts::read_publications() {
    std::map<Oid, std::string> names;
    catalog_.scan(database_, "pg_publication", [&](const RowValues& row) {
        const std::string& name = names[row.get<Oid>("oid")] = row.get_name("pubname");
        if (row.get_bool("puballtables")) {
            published_tables_[Oid::invalid] = name;
        }
    });
    catalog_.scan(database_, "pg_publication_rel", [&](const RowValues& row) {
        published_tables_[row.get<Oid>("prrelid")] = names[row.get<Oid>("prpubid")];
    });
    catalog_.scan(database_, "pg_publication_namespace", [&](const RowValues& row) {
        published_schemas_[row.get<Oid>("pnnspid")] = names[row.get<Oid>("pnpubid")];
    });
}

const TableFacts& SchemaFacts::of(Oid table) const {
    static const TableFacts none;
    const auto found = tables_.find(table);
    return found == tables_.end() ? none : found->second;
}

const Relation& SchemaFacts::relation(Oid oid) const {
    const Relation* found = catalog_.find(database_, oid);
    if (found == nullptr) {
        throw DataError("the catalogs refer to relation {}, which pg_class lacks", oid);
    }
    return *found;
}

const ConstraintFacts* SchemaFacts::find_constraint(Oid oid) const {
    const auto found = constraints_.find(oid);
    return found == constraints_.end() ? nullptr : &found->second;
}

Oid SchemaFacts::identity_sequence(const Relation& table, const ColumnRow& column) {
    if (identity_sequences_.empty()) {
        catalog_.scan(database_, "pg_depend", [&](const RowValues& row) {
            if (row.get<char>("deptype") == 'i' &&
                row.get<Oid>("classid") == catalog_oid::pg_class &&
                row.get<Oid>("refclassid") == catalog_oid::pg_class &&
                relation(row.get<Oid>("objid")).row.kind == RelationKind::sequence) {
                identity_sequences_[{row.get<Oid>("refobjid"),
                                     row.get<std::int32_t>("refobjsubid")}] = row.get<Oid>("objid");
            }
        });
    }
    for (Oid owner = table.row.oid; owner != Oid::invalid; owner = of(owner).parent) {
        for (const ColumnRow& candidate : catalog_.columns(relation(owner))) {
            const auto found = identity_sequences_.find({owner, candidate.number});
            if (candidate.name == column.name && found != identity_sequences_.end()) {
                return found->second;
            }
        }
    }
    throw DataError("pg_depend gives the identity column \"{}\" no sequence", column.name);
}

std::optional<std::string> SchemaFacts::publication_of(const Relation& table) const {
    for (Oid oid = table.row.oid;; oid = of(oid).parent) {
        if (published_tables_.contains(oid)) {
            return published_tables_.at(oid);
        }
        if (oid == Oid::invalid) {
            return std::nullopt;
        }
        if (const Oid schema = relation(oid).row.schema; published_schemas_.contains(schema)) {
            return published_schemas_.at(schema);
        }
    }
}

Oid SchemaFacts::type_of_default_class(Oid operator_class) {
    if (default_classes_.empty()) {
        catalog_.scan(database_, "pg_opclass", [&](const RowValues& row) {
            if (row.get_bool("opcdefault")) {
                default_classes_[row.get<Oid>("oid")] = row.get<Oid>("opcintype");
            }
        });
    }
    return default_classes_[operator_class];
}

std::string SchemaFacts::database_setting(std::string_view name) const {
    std::map<Oid, std::string> values;  // The database's own comes after that of all.
    catalog_.scan(database_, "pg_db_role_setting", [&](const RowValues& row) {
        const auto database = row.get<Oid>("setdatabase");
        if ((database != database_ && database != Oid::invalid) ||
            row.get<Oid>("setrole") != Oid::invalid) {
            return;
        }
        for (const std::string& setting : row.get_text_array("setconfig")) {
            const std::size_t sign = setting.find('=');
            if (equal_ignoring_case(std::string_view(setting).substr(0, sign), name)) {
                values[database] = setting.substr(sign + 1);
            }
        }
    });
    return values.empty() ? std::string() : values.rbegin()->second;
}

}  // namespace walkit
