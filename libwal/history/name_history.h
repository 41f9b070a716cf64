// What each relation file was called at each point of a log, and the DDL of each commit.
// It never changes once made, so any number of threads may read it.
#pragma once

#include <map>
#include <unordered_map>

#include "heapfile/catalog/core_rows.h"
#include "heapfile/catalog/qualified_name.h"

namespace walkit {

/// A period of the log in which one relation had one name and one set of files.
struct NamedFile {
    Locator locator;
    Lsn from{};             ///< The commit that began it; invalid if that is before the log.
    Lsn until = Lsn::max;   ///< The commit that ended it.
    bool committed = true;  ///< False for files that only ever existed inside one transaction.
    Oid database{};         ///< With `relation`, the identity that survives renames and rewrites.
    Oid relation{};
    RelationKind kind{};
    Persistence persistence{};
    bool is_catalog = false;  ///< Made by initdb: system tables, their indexes and their TOAST.
    Oid toast_owner{};        ///< For a TOAST table, the relation whose values it holds.
    QualifiedName name;
    std::string text;  ///< to_string(name). It is users' text: pass it through printable.
};

struct SchemaChange {
    enum class Action : std::uint8_t { create, drop, truncate, rewrite, rename };

    Action action{};
    std::string_view object;  ///< "database", "schema", or kind_name of a relation.
    std::string name;         ///< Quoted and qualified. For a rename, the new one.
    std::string old_name;     ///< Only for a rename, which includes a move to another schema.
    Oid database{};
    Oid oid{};
};

/// A part of ALTER TABLE: "ALTER COLUMN total TYPE numeric".
struct ColumnChange {
    std::string_view action;  ///< "ADD", "DROP", "RENAME" or "ALTER".
    std::string table;        ///< Quoted and qualified.
    std::string column;       ///< Quoted. For a rename, the old name.
    std::string detail;       ///< What follows the column in SQL, if anything.
    Oid database{};
    Oid table_oid{};
};

/// "CREATE", "DROP", "TRUNCATE", "REWRITE" or "RENAME".
std::string_view action_name(SchemaChange::Action action);

class NameHistory {
public:
    struct Contents {
        std::vector<NamedFile> files;
        std::vector<NamedFile> fileless;  ///< Views, partitioned tables and the like.
        std::map<Lsn, std::vector<SchemaChange>> changes;
        std::map<Lsn, std::vector<ColumnChange>> column_changes;
        /// By database and parent.
        std::map<std::pair<Oid, Oid>, std::vector<Oid>> children;
        /// For the commit of each DROP DATABASE, the earlier record that removed its files.
        std::map<Lsn, Lsn> database_removals;
        Lsn known_until = Lsn::max;
        std::vector<std::string> problems;
    };

    /// Knows no name.
    NameHistory() = default;
    explicit NameHistory(Contents contents);

    /// The name in force for a record that starts at `lsn`; null if it cannot be known. Records
    /// written before a file's first commit get the name that it was committed with.
    const NamedFile* find(const Locator& locator, Lsn lsn) const;
    /// The same by identity, as for `toast_owner`. After a drop, the last name.
    const NamedFile* find(Oid database, Oid relation, Lsn lsn) const;

    std::span<const NamedFile> files() const { return contents_.files; }
    /// The periods of the relations that have no files, whose locators mean nothing.
    std::span<const NamedFile> fileless() const { return contents_.fileless; }

    /// The relations that have at any time been its partitions, or inherited from it.
    std::span<const Oid> children_of(Oid database, Oid parent) const;
    /// The record that removed the files of the relations that this commit dropped.
    Lsn files_removed_at(Lsn commit) const;

    /// The DDL of the COMMIT or COMMIT_PREPARED record that starts at `commit`: databases, then
    /// schemas, then relations. What only follows from a table's change, its TOAST table and the
    /// rebuilding of its indexes, is left out, and so is all that is temporary.
    std::span<const SchemaChange> changes_at(Lsn commit) const;
    /// The same for the columns of tables that it neither created nor dropped.
    std::span<const ColumnChange> column_changes_at(Lsn commit) const;

    /// Why some names are missing: damaged catalog pages, or a gap in the log.
    const std::vector<std::string>& problems() const { return contents_.problems; }

private:
    using Periods = std::vector<std::size_t>;

    const NamedFile* pick(const Periods& periods, Lsn lsn) const;

    Contents contents_;
    std::unordered_map<Locator, Periods, LocatorHash> by_locator_;
    std::map<std::pair<Oid, Oid>, Periods> by_relation_;
};

}  // namespace walkit
