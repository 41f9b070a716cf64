#include "heapfile/catalog/collation_catalog.h"

namespace walkit {
namespace {

/// The first of these columns that the release has. Until 14, locales were of type name.
std::optional<std::string> locale_column(const RowValues& row,
                                         std::initializer_list<std::string_view> columns,
                                         bool is_name = false) {
    for (const std::string_view column : columns) {
        if (!row.has_column(column)) {
            continue;
        }
        if (!row.stored(column)) {
            return std::nullopt;
        }
        return is_name ? std::string(row.get_name(column)) : row.get_text(column);
    }
    return std::nullopt;
}

/// Orders by one collation and folds case by the database's, which is opened only if needed.
class ColumnCollation final : public Collation {
public:
    ColumnCollation(std::unique_ptr<Collation> order, const CollationCatalog& collations)
        : order_(std::move(order)), collations_(&collations) {}

    int compare(std::string_view left, std::string_view right) const override {
        return order_->compare(left, right);
    }
    std::string lower(std::string_view text) const override {
        std::call_once(has_cases_, [&] { cases_ = &collations_->find(default_collation); });
        return cases_->lower(text);
    }
    bool is_bytewise() const override { return order_->is_bytewise(); }
    std::string version() const override { return order_->version(); }
    CharacterTest character_class(std::string_view name) const override {
        return order_->character_class(name);
    }

private:
    std::unique_ptr<Collation> order_;
    const CollationCatalog* collations_;
    mutable std::once_flag has_cases_;
    mutable const Collation* cases_ = nullptr;
};

}  // namespace

void CollationCatalog::read_descriptions() const {
    const DatabaseRow* database = catalog_->find_database(database_);
    const std::optional<TextEncoding> encoding =
        database == nullptr ? std::nullopt : find_encoding(database->encoding);
    if (!encoding) {
        throw UnusableCollation("the encoding of database {} is unknown", database_);
    }
    // The two catalogs name their columns alike, after a prefix.
    const auto describe = [&](const RowValues& row, const std::string& prefix, char provider,
                              bool has_names) {
        Description description{
            .locale = {static_cast<CollationProvider>(provider), "", "", *encoding}};
        const auto own = locale_column(row, {prefix + "locale", prefix + "iculocale"});
        const auto libc = locale_column(row, {prefix + "collate"}, has_names);
        description.locale.collate =
            (description.locale.provider != CollationProvider::libc && own ? own : libc)
                .value_or("");
        description.locale.ctype = locale_column(row, {prefix + "ctype"}, has_names).value_or("");
        description.version = locale_column(row, {"collversion", "datcollversion"});
        description.has_rules = !locale_column(row, {prefix + "icurules"}).value_or("").empty();
        return description;
    };
    std::map<Oid, Description> descriptions;
    catalog_->scan(database_, "pg_collation", [&](const RowValues& row) {
        Description description =
            describe(row, "coll", row.get<char>("collprovider"),
                     !row.has_column("colliculocale") && !row.has_column("colllocale"));
        description.name = fmt::format("collation \"{}\"", row.get_name("collname"));
        description.is_deterministic = row.get_bool("collisdeterministic");
        descriptions[row.get<Oid>("oid")] = std::move(description);
    });
    descriptions.erase(default_collation);
    bool records_version = true;
    catalog_->scan(database_, "pg_database", [&](const RowValues& row) {
        if (row.get<Oid>("oid") == database_) {
            records_version = row.has_column("datlocprovider");
            Description& description = descriptions[default_collation] =
                describe(row, "dat", records_version ? row.get<char>("datlocprovider") : 'c',
                         !records_version);
            description.name =
                fmt::format("the database's collation \"{}\"", description.locale.collate);
        }
    });
    descriptions_ = std::move(descriptions);
    if (!records_version) {
        descriptions_[default_collation].version = version_of_libc();
    }
}

std::optional<std::string> CollationCatalog::version_of_libc() const {
    std::optional<std::string> common;
    for (const auto& [oid, description] : descriptions_) {
        if (description.locale.provider == CollationProvider::libc && description.version) {
            if (common && common != description.version) {
                return std::nullopt;
            }
            common = description.version;
        }
    }
    return common;
}

std::unique_ptr<Collation> CollationCatalog::open(const Description& description) const {
    if (!description.is_deterministic) {
        throw UnusableCollation("it is nondeterministic");
    }
    if (description.has_rules) {
        throw UnusableCollation("it has tailoring rules");
    }
    std::unique_ptr<Collation> collation = Collation::open(description.locale);
    const std::string actual = collation->version();
    if (!actual.empty() && actual != description.version) {
        throw UnusableCollation(
            "this machine's {} has version {} of it, and the cluster recorded {}",
            description.locale.provider == CollationProvider::icu ? "ICU" : "C library", actual,
            description.version.value_or("none"));
    }
    return collation;
}

const Collation& CollationCatalog::find(Oid collation) const {
    const auto lock = catalog_->lock();
    if (const auto known = opened_.find(collation); known != opened_.end()) {
        return *known->second;
    }
    if (descriptions_.empty()) {
        read_descriptions();
    }
    const auto found = descriptions_.find(collation);
    if (found == descriptions_.end()) {
        throw UnusableCollation("the catalogs lack collation {}", collation);
    }
    try {
        std::unique_ptr<Collation> made = open(found->second);
        if (collation != default_collation) {
            made = std::make_unique<ColumnCollation>(std::move(made), *this);
        }
        return *(opened_[collation] = std::move(made));
    } catch (UnusableCollation& error) {
        error.add_context(found->second.name + " cannot be used");
        throw;
    }
}

}  // namespace walkit
