#include "heapfile/catalog/type_catalog.h"

#include <algorithm>
#include <unordered_set>

#include "heapfile/base/error.h"
#include "heapfile/catalog/types/object_names.h"
#include "heapfile/cluster/configuration.h"
#include "heapfile/types/builtin_types.h"
#include "heapfile/types/derived_types.h"
#include "heapfile/types/routines/jsonpath.h"
#include "heapfile/types/routines/support.h"
#include "heapfile/types/type_table.h"

namespace walkit {
namespace {

/// Only a chain of domains could come near: each level of any other kind doubles a value's quotes.
constexpr std::size_t max_type_nesting = 1000;

constexpr Oid pg_type_catalog{1247};

bool needs_completion(const Type& builtin, const TypeSettings& settings) {
    if (builtin.form == TypeForm::array) {
        return needs_completion(*builtin.element, settings);
    }
    const TypeRow* const row = find_type_row(builtin.oid);
    return (row != nullptr && (row->traits & TypeRow::looked_up) != 0) ||
           (settings.is_for_script && builtin.name == "jsonpath");
}

}  // namespace

/// Runs under the catalog's lock.
class TypeCatalog::Builder {
public:
    Builder(const DataDirectory& directory, const Catalog& catalog, Oid database,
            TypeSettings settings)
        : directory_(directory),
          catalog_(catalog),
          database_(database),
          version_(directory.version()),
          settings_(std::move(settings)) {}

    auto lock() const { return catalog_.lock(); }

    const Type& find(Oid oid) {
        if (const auto known = types_.find(oid); known != types_.end()) {
            return known->second;
        }
        const Type* const builtin = find_builtin_type(oid, version_);
        if (builtin != nullptr && !needs_completion(*builtin, settings_)) {
            return *builtin;
        }
        if (under_way_.size() == max_type_nesting || !under_way_.insert(oid).second) {
            static const Type endless = unusable_type(
                {.name = "unknown"},
                fmt::format("a type contains itself, or more than {} levels", max_type_nesting));
            return endless;
        }
        try {
            const Type& made = types_[oid] = builtin != nullptr ? complete(*builtin) : build(oid);
            under_way_.erase(oid);
            return made;
        } catch (...) {
            under_way_.erase(oid);
            throw;
        }
    }

private:
    const TypeEntries& entries() {
        return entries_ ? *entries_ : entries_.emplace(catalog_, database_);
    }

    /// Visits the rows of a catalog that have that oid in a column.
    template <class Visitor>
    void select(std::string_view table, std::string_view column, Oid oid, Visitor visit) {
        catalog_.scan(database_, table, [&](const RowValues& row) {
            if (row.get<Oid>(column) == oid) {
                visit(row);
            }
        });
    }

    /// Gives a built-in type what it needs from this database and these settings.
    Type complete(const Type& builtin) {
        if (builtin.form == TypeForm::array) {
            Type array = builtin;
            array.lacks = {};
            return array_type(std::move(array), find(builtin.element->oid));
        }
        if (builtin.name == "jsonpath") {
            Type path = builtin;
            path.routines.output = output_jsonpath_for_input;
            return path;
        }
        auto lookups = std::make_shared<TypeLookups>();
        try {
            if (builtin.oid == type_oid::money) {
                lookups->money = read_money_format();
            } else {
                *lookups = read_object_names(
                    builtin.name,
                    {catalog_, entries(), database_, version_, settings_.is_for_script ? 1U : 2U});
                if (settings_.is_for_script) {
                    forget_overloaded_names(*lookups);
                }
            }
        } catch (const DataError& error) {
            Type bare = builtin;
            bare.lacks[raw(TypeOperation::output)] = bare.lacks[raw(TypeOperation::input)] =
                error.what();
            return bare;
        }
        return find_type_row(builtin.oid)->make(version_, std::move(lookups));
    }

    /// What ALTER DATABASE has set or, for no database, ALTER ROLE ALL.
    std::optional<std::string> stored_money_locale(Oid database) {
        constexpr std::string_view assignment = "lc_monetary=";
        std::optional<std::string> locale;
        select("pg_db_role_setting", "setdatabase", database, [&](const RowValues& row) {
            for (const std::string& setting : row.get_text_array("setconfig")) {
                if (setting.starts_with(assignment) && row.get<Oid>("setrole") == Oid::invalid) {
                    locale = setting.substr(assignment.size());
                }
            }
        });
        return locale;
    }

    std::string money_locale() {
        if (!settings_.money_locale.empty()) {
            return settings_.money_locale;
        }
        for (const Oid database : {database_, Oid::invalid}) {
            if (std::optional<std::string> locale = stored_money_locale(database)) {
                return std::move(*locale);
            }
        }
        const Configuration configuration = Configuration::of_last_start(directory_);
        if (const Configuration::Setting* const setting = configuration.find("lc_monetary")) {
            return setting->value;
        }
        return configuration.has_main_file() ? "C" : "";
    }

    MoneyFormat read_money_format() {
        const std::string locale = money_locale();
        if (locale.empty()) {
            throw DataError(
                "money is written by lc_monetary, and the cluster's settings do not name it; "
                "set it in postgresql.auto.conf, or give walrows --lc-monetary");
        }
        const DatabaseRow* const database = catalog_.find_database(database_);
        const auto encoding =
            database != nullptr ? find_encoding(database->encoding) : std::nullopt;
        if (!encoding) {
            throw DataError("money is written in the database's encoding, which is not known");
        }
        return MoneyFormat::of_locale(locale, *encoding);
    }

    Type build(Oid oid) {
        const auto found = entries().types.find(oid);
        if (found == entries().types.end() || !entries().schemas.contains(found->second.schema)) {
            return unusable_type(
                {.oid = oid, .name = fmt::format("{}", oid)},
                fmt::format("the catalogs do not describe the type with oid {}", oid));
        }
        const TypeEntry& entry = found->second;
        Type type{.oid = oid,
                  .schema = entries().schema_name(entry.schema),
                  .name = entry.name,
                  .layout = entry.layout,
                  .storage = entry.storage,
                  .is_collatable = entry.is_collatable,
                  .version = version_,
                  .delimiter = entry.delimiter};
        if (entry.is_array()) {
            return array_type(std::move(type), find(entry.element));
        }
        switch (entry.kind) {
            case 'd':
                return domain_type(std::move(type), find(entry.base), entry.base_modifier);
            case 'e':
                return enum_type(std::move(type), read_labels(oid));
            case 'c':
                return build_composite(std::move(type), entry.relation);
            case 'r':
                return build_range(std::move(type));
            case 'm':
                return build_multirange(std::move(type));
            default:
                return build_base(std::move(type), entry);
        }
    }

    std::vector<EnumLabel> read_labels(Oid type) {
        if (!labels_) {
            std::unordered_map<Oid, std::map<float, EnumLabel>> all;
            catalog_.scan(database_, "pg_enum", [&](const RowValues& row) {
                all[row.get<Oid>("enumtypid")][row.get<float>("enumsortorder")] = {
                    row.get<Oid>("oid"), std::string(row.get_name("enumlabel"))};
            });
            labels_ = std::move(all);
        }
        const std::map<float, EnumLabel>& sorted = (*labels_)[type];
        std::vector<EnumLabel> labels;
        labels.reserve(sorted.size());
        for (const auto& [order, label] : sorted) {
            labels.push_back(label);
        }
        return labels;
    }

    static Type undescribed(Type type) {
        const std::string reason =
            fmt::format("the catalogs do not describe type {}", printable(type.sql_name()));
        return unusable_type(std::move(type), reason);
    }

    /// Newer minor releases note in each column's options when it was last changed.
    std::optional<std::uint64_t> row_version(Oid relation) {
        constexpr std::string_view assignment = "pg_attver=";
        if (!row_versions_) {
            std::unordered_map<Oid, std::uint64_t> all;
            catalog_.scan(database_, "pg_attribute", [&](const RowValues& row) {
                for (const std::string& option : row.get_text_array("attoptions")) {
                    if (option.starts_with(assignment)) {
                        std::uint64_t& newest = all[row.get<Oid>("attrelid")];
                        newest = std::max(
                            newest, parse_unsigned(option.substr(assignment.size()), UINT64_MAX));
                    }
                }
            });
            row_versions_ = std::move(all);
        }
        return row_versions_->empty() ? std::nullopt : std::optional((*row_versions_)[relation]);
    }

    Type build_composite(Type type, Oid relation_oid) {
        const Relation* const relation = catalog_.find(database_, relation_oid);
        if (relation == nullptr ||
            std::ssize(catalog_.columns(*relation)) != relation->row.column_count) {
            return undescribed(std::move(type));
        }
        std::vector<TypeField> fields;
        fields.reserve(relation->row.column_count);
        for (const ColumnRow& column : catalog_.columns(*relation)) {
            const DeclaredType declared{column.is_dropped ? nullptr : &find(column.type),
                                        column.type_modifier};
            fields.push_back({column.name, declared, layout_of(column), column.storage,
                              column.has_missing_value});
        }
        return composite_type(std::move(type), std::move(fields), row_version(relation_oid));
    }

    Type build_range(Type type) {
        constexpr std::array bytewise_collations{Oid::invalid, Oid{950}, Oid{951}};  // C, POSIX.
        Oid subtype{};
        Oid operator_class{};
        RangeRules rules;
        select("pg_range", "rngtypid", type.oid, [&](const RowValues& row) {
            subtype = row.get<Oid>("rngsubtype");
            operator_class = row.get<Oid>("rngsubopc");
            rules.has_usual_order =
                std::ranges::count(bytewise_collations, row.get<Oid>("rngcollation")) > 0;
            rules.has_own_canonical_form = row.get<Oid>("rngcanonical") != Oid::invalid;
        });
        if (subtype == Oid::invalid) {
            return undescribed(std::move(type));
        }
        bool is_default_class = false;
        select("pg_opclass", "oid", operator_class,
               [&](const RowValues& row) { is_default_class = row.get_bool("opcdefault"); });
        const Type& bound = find(subtype);
        // citext folds letters by the database's locale, whatever the range's collation.
        rules.has_usual_order =
            rules.has_usual_order && is_default_class && bound.base().extension != "citext";
        return range_type(std::move(type), bound, rules);
    }

    Type build_multirange(Type type) {
        Oid range{};
        select("pg_range", "rngmultitypid", type.oid,
               [&](const RowValues& row) { range = row.get<Oid>("rngtypid"); });
        return multirange_type(std::move(type), find(range));
    }

    std::string extension_of(Oid type) {
        Oid extension{};
        select("pg_depend", "objid", type, [&](const RowValues& row) {
            if (row.get<Oid>("classid") == pg_type_catalog && row.get<char>("deptype") == 'e') {
                extension = row.get<Oid>("refobjid");
            }
        });
        std::string name;
        select("pg_extension", "oid", extension,
               [&](const RowValues& row) { name = row.get_name("extname"); });
        return name;
    }

    std::string symbol_of(Oid function) {
        std::string symbol;
        select("pg_proc", "oid", function,
               [&](const RowValues& row) { symbol = row.get_text("prosrc"); });
        return symbol;
    }

    Type build_base(Type type, const TypeEntry& entry) {
        type.extension = extension_of(type.oid);
        const std::string symbol = type.extension.empty() ? "" : symbol_of(entry.output_function);
        for (const ExtensionTypeRow& known : extension_type_rows()) {
            if (known.extension == type.extension && known.output_symbol == symbol &&
                entry.length == -1) {
                return known.make(std::move(type));
            }
        }
        const std::string reason = fmt::format("walkit does not know the stored form of type {}",
                                               printable(type.sql_name()));
        return unusable_type(std::move(type), reason);
    }

    const DataDirectory& directory_;
    const Catalog& catalog_;
    Oid database_;
    PgVersion version_;
    TypeSettings settings_;
    std::optional<TypeEntries> entries_;
    std::optional<std::unordered_map<Oid, std::map<float, EnumLabel>>> labels_;
    std::optional<std::unordered_map<Oid, std::uint64_t>> row_versions_;
    std::unordered_map<Oid, Type> types_;
    std::unordered_set<Oid> under_way_;
};

TypeCatalog::TypeCatalog(const DataDirectory& directory, const Catalog& catalog, Oid database,
                         TypeSettings settings)
    : builder_(std::make_unique<Builder>(directory, catalog, database, std::move(settings))) {}

TypeCatalog::~TypeCatalog() = default;

const Type& TypeCatalog::find(Oid type) const {
    const auto lock = builder_->lock();
    return builder_->find(type);
}

}  // namespace walkit
