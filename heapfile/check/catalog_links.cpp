#include "heapfile/check/catalog_links.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "heapfile/base/text_buffer.h"

namespace walkit {
namespace {

/// A column of oids, each of which is zero or stands in a column of another catalog.
struct CatalogLink {
    std::string_view catalog;
    std::string_view column;
    std::string_view target;
    std::string_view target_column = "oid";
    /// For pg_class: the kinds that the link holds for, by their oid.
    std::string_view kinds;
};

constexpr auto catalog_links = std::to_array<CatalogLink>({
    {"pg_class", "relnamespace", "pg_namespace"},
    {"pg_class", "reltype", "pg_type"},
    {"pg_class", "relowner", "pg_authid"},
    {"pg_class", "relam", "pg_am"},
    {"pg_class", "reltablespace", "pg_tablespace"},
    {"pg_class", "reltoastrelid", "pg_class"},
    {"pg_class", "oid", "pg_index", "indexrelid", "iI"},
    {"pg_class", "oid", "pg_index", "indrelid", "t"},
    {"pg_class", "oid", "pg_sequence", "seqrelid", "S"},
    {"pg_class", "oid", "pg_rewrite", "ev_class", "vm"},
    {"pg_class", "oid", "pg_partitioned_table", "partrelid", "p"},
    {"pg_class", "oid", "pg_foreign_table", "ftrelid", "f"},
    {"pg_attribute", "attrelid", "pg_class"},
    {"pg_attribute", "atttypid", "pg_type"},
    {"pg_attribute", "attcollation", "pg_collation"},
    {"pg_attrdef", "adrelid", "pg_class"},
    {"pg_constraint", "conrelid", "pg_class"},
    {"pg_constraint", "confrelid", "pg_class"},
    {"pg_constraint", "conindid", "pg_class"},
    {"pg_constraint", "contypid", "pg_type"},
    {"pg_database", "datdba", "pg_authid"},
    {"pg_database", "dattablespace", "pg_tablespace"},
    {"pg_enum", "enumtypid", "pg_type"},
    {"pg_index", "indexrelid", "pg_class"},
    {"pg_index", "indrelid", "pg_class"},
    {"pg_inherits", "inhrelid", "pg_class"},
    {"pg_inherits", "inhparent", "pg_class"},
    {"pg_namespace", "nspowner", "pg_authid"},
    {"pg_policy", "polrelid", "pg_class"},
    {"pg_proc", "pronamespace", "pg_namespace"},
    {"pg_proc", "proowner", "pg_authid"},
    {"pg_proc", "prolang", "pg_language"},
    {"pg_proc", "prorettype", "pg_type"},
    {"pg_rewrite", "ev_class", "pg_class"},
    {"pg_sequence", "seqrelid", "pg_class"},
    {"pg_trigger", "tgrelid", "pg_class"},
    {"pg_trigger", "tgfoid", "pg_proc"},
    {"pg_type", "typnamespace", "pg_namespace"},
    {"pg_type", "typowner", "pg_authid"},
    {"pg_type", "typrelid", "pg_class"},
    {"pg_type", "typelem", "pg_type"},
    {"pg_type", "typbasetype", "pg_type"},
    {"pg_type", "typoutput", "pg_proc"},
});

/// Reads each catalog once, for all the columns that links name.
class LinkedColumns {
public:
    LinkedColumns(const Catalog& catalog, Oid database) {
        for (const CatalogLink& link : catalog_links) {
            values_[link.catalog][link.column];
            values_[link.target][link.target_column];
        }
        for (auto& entry : values_) {
            auto& columns = entry.second;
            const bool exists = catalog.scan(database, entry.first, [&](const RowValues& row) {
                // A dropped column keeps the oid of a collation that may have gone since.
                if (entry.first == "pg_attribute" && row.get_bool("attisdropped")) {
                    return;
                }
                for (auto& [column, oids] : columns) {
                    oids.insert(row.get<Oid>(column));
                }
            });
            if (!exists) {
                absent.push_back(entry.first);
            }
        }
    }

    const std::unordered_set<Oid>& of(std::string_view catalog, std::string_view column) const {
        return values_.at(catalog).at(column);
    }

    std::vector<std::string_view> absent;

private:
    std::map<std::string_view, std::map<std::string_view, std::unordered_set<Oid>>> values_;
};

}  // namespace

std::vector<std::string> find_broken_catalog_links(const Catalog& catalog, Oid database) {
    const LinkedColumns columns(catalog, database);
    if (!columns.absent.empty()) {
        return {fmt::format("pg_class lacks the row of {}", columns.absent.front())};
    }
    std::vector<std::string> broken;
    for (const CatalogLink& link : catalog_links) {
        const std::unordered_set<Oid>& targets = columns.of(link.target, link.target_column);
        std::vector<Oid> strays;
        for (const Oid oid : columns.of(link.catalog, link.column)) {
            if (oid == Oid::invalid || targets.contains(oid)) {
                continue;
            }
            const Relation* relation = link.kinds.empty() ? nullptr : catalog.find(database, oid);
            if (link.kinds.empty() ||
                (relation != nullptr &&
                 link.kinds.find(raw(relation->row.kind)) != std::string_view::npos)) {
                strays.push_back(oid);
            }
        }
        if (!strays.empty()) {
            broken.push_back(fmt::format("{}.{} lacks {} of {}.{}, such as {}", link.target,
                                         link.target_column, counted(strays.size(), "value"),
                                         link.catalog, link.column, std::ranges::min(strays)));
        }
    }
    return broken;
}

}  // namespace walkit
