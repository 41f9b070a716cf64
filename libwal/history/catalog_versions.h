// The committed versions of the catalog rows that names are made of, over the course of a log.
#pragma once

#include <algorithm>
#include <set>
#include <variant>

#include "heapfile/cluster/relation_map.h"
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
    Versions<RelationMap> map;
    VersionsByOid<NamespaceRow> schemas;
    VersionsByOid<ClassRow> relations;
    std::vector<Draft> drafts;
    std::map<Oid, std::string> draft_schemas;
};

using CatalogRow = std::variant<DatabaseRow, NamespaceRow, ClassRow>;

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
};

/// Where a relation's files are, given their number and the database's own tablespace.
inline Locator locator_of(const ClassRow& row, Oid file_number, Oid database, Oid tablespace) {
    const Oid place = row.tablespace == Oid::invalid ? tablespace : row.tablespace;
    return {place, place == global_tablespace ? Oid::invalid : database, file_number};
}

/// Joins the versions into named files and named DDL.
NameHistory::Contents compose_names(const CatalogVersions& versions);

}  // namespace walkit
