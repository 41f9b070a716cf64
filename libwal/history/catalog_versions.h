// The committed versions of the catalog rows that names are made of, over the course of a log.
#pragma once

#include <algorithm>
#include <set>
#include <variant>

#include "heapfile/catalog/catalog.h"
#include "libwal/history/name_history.h"

namespace walkit {

/// One object's versions: the one in the data directory, and the changes seen in the log, which
/// may lie before the directory's time as well as after it.
template <class Row>
struct Versions {
    struct Change {
        Lsn lsn;
        std::optional<Row> before;
        std::optional<Row> after;
    };

    std::optional<Row> stored;
    std::vector<Change> changes;

    /// The version for a record at `lsn`, given the time of `stored`; null if there is none.
    /// A backup's pages may be ahead of its start, so a change outranks what is stored.
    const Row* at(Lsn lsn, Lsn stored_at) const {
        const auto next = std::partition_point(changes.begin(), changes.end(),
                                               [lsn](const Change& it) { return it.lsn < lsn; });
        const std::optional<Row>* row = next != changes.end() ? &next->before : &stored;
        // Changes before the directory's time may have been missed, so they do not outlast it.
        if (next != changes.begin() && ((next - 1)->lsn >= stored_at || lsn <= stored_at)) {
            row = &(next - 1)->after;
        }
        return *row ? &**row : nullptr;
    }
};

template <class Row>
using VersionsByOid = std::map<Oid, Versions<Row>>;

template <class Row>
const Row* version_at(const VersionsByOid<Row>& all, Oid oid, Lsn lsn, Lsn stored_at) {
    const auto found = all.find(oid);
    return found == all.end() ? nullptr : found->second.at(lsn, stored_at);
}

/// The catalogs of one database, or with an invalid oid those that all share.
struct DatabaseVersions {
    /// A version of a row of pg_class that no commit left standing.
    struct Draft {
        Lsn lsn;
        Locator locator;
        ClassRow row;
    };

    Oid oid{};
    Lsn stored_at{};
    /// The part of the log in which the oid means this database.
    Lsn from{};
    Lsn until = Lsn::max;
    /// The last record that removed its files from a tablespace.
    Lsn removed_at{};
    Versions<RelationMap> map;
    VersionsByOid<NamespaceRow> schemas;
    VersionsByOid<ClassRow> relations;
    std::vector<Draft> drafts;
    std::map<Oid, std::string> draft_schemas;
    /// Each parent and child that pg_inherits has had at any time.
    std::set<std::pair<Oid, Oid>> inheritance;
};

using CatalogRow = std::variant<DatabaseRow, NamespaceRow, ClassRow>;

inline constexpr Oid pg_inherits_oid{2611};

inline bool is_name_catalog(Oid oid) {
    return oid == catalog_oid::pg_database || oid == catalog_oid::pg_namespace ||
           oid == catalog_oid::pg_class;
}
/// Throws DataError if the tuple is not a row of that catalog.
CatalogRow decode_catalog_row(Oid catalog, TupleView tuple, PgVersion version);
inline Oid oid_of(const CatalogRow& row) {
    return std::visit([](const auto& it) { return it.oid; }, row);
}
/// Nothing about these is logged but their catalog rows.
bool is_temporary(const CatalogRow& row);
/// Every database lists the shared catalogs, but they belong to none.
Oid owning_database(const CatalogRow& row, Oid listed_in);

struct CommittedColumnDdl {
    Lsn commit;
    Oid database;
    ClassRow table;
    ColumnChange change;
};

struct CommittedDdl {
    Lsn commit;
    SchemaChange::Action action;
    Oid database;
    std::optional<CatalogRow> before;
    std::optional<CatalogRow> after;
};

struct CatalogVersions {
    Lsn stored_at{};
    VersionsByOid<DatabaseRow> database_rows;
    /// Under one oid, oldest first.
    std::map<Oid, std::vector<DatabaseVersions>> databases;
    std::vector<CommittedDdl> ddl;
    std::vector<CommittedColumnDdl> column_ddl;

    /// The newest with that oid.
    DatabaseVersions& database(Oid oid);
    DatabaseVersions& begin_database(Oid oid, Lsn lsn);
    /// Takes in a row that no record is known of.
    void store(Oid listed_in, const CatalogRow& row);
    /// Takes in a committed row of pg_inherits, live or not.
    void note_inheritance(Oid listed_in, TupleView tuple);

    /// Calls `use` with the versions of the object that the row is of.
    template <class Use>
    void with_versions(Oid owner, const CatalogRow& row, Use use) {
        if (const auto* relation = std::get_if<ClassRow>(&row)) {
            use(database(owner).relations[relation->oid]);
        } else if (const auto* schema = std::get_if<NamespaceRow>(&row)) {
            use(database(owner).schemas[schema->oid]);
        } else {
            use(database_rows[oid_of(row)]);
        }
    }
};

/// Joins the versions into named files and named DDL.
NameHistory::Contents compose_names(const CatalogVersions& versions);

}  // namespace walkit
