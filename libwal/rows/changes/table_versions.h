// Tables as they were when a record was written.
#pragma once

#include "heapfile/catalog/table.h"
#include "libwal/history/catalog_history.h"
#include "libwal/history/name_search.h"
#include "libwal/rows/changes/change_request.h"

namespace walkit {

/// One database's catalogs at one point of the log.
struct CatalogMoment {
    /// Throws DataError if they are not known.
    CatalogMoment(const DataDirectory& directory, const CatalogHistory& history, Oid database,
                  Viewpoint view, const TypeSettings& settings);

    CatalogHistory::Moment tuples;
    Catalog catalog;
    TableCatalog tables;
};

/// It never changes, so any threads may read it.
struct TableVersion {
    std::shared_ptr<CatalogMoment> moment;  ///< What the table borrows from.
    const Table* table = nullptr;           ///< Null if it cannot be known.
    std::string unknown_because;
    std::string name;  ///< "shop.public.invoices", or the file's numbers.
    bool is_selected = false;
    /// The topmost table that it is a partition of, or else itself. Invalid if that is not known.
    Oid partition_root{};
    TextEncoding encoding = utf8_encoding;

    // These hold places among the table's columns.
    std::vector<std::size_t> columns;  ///< Those that have values.
    std::vector<std::size_t> key;      ///< Empty if it has none.
    bool key_is_deferrable = false;
    /// The request's conditions, each value as walkit would print it.
    std::vector<std::pair<std::size_t, std::string>> conditions;
};

/// The databases and tables that a request names, under whichever name they had.
class TableSelection {
public:
    /// Throws Error for a name that fits none, or several.
    TableSelection(const NameHistory& names, const ChangeRequest& request);

    bool allows_database(Oid database) const {
        return databases_.empty() || databases_.contains(database);
    }
    bool names_tables() const { return !tables_.empty(); }
    bool names(Oid database, Oid table) const { return tables_.contains({database, table}); }
    /// False if it cannot be selected even as a partition.
    bool may_allow(Oid database, Oid table) const {
        return allows_database(database) &&
               (!names_tables() || has_partitioned_ || names(database, table));
    }

private:
    std::set<Oid> databases_;
    std::set<RelationId> tables_;
    bool has_partitioned_ = false;
};

class TableVersions {
public:
    /// It borrows all of these. The history and the names may grow, if `forget` is then called.
    TableVersions(const DataDirectory& directory, const CatalogHistory& history,
                  const NameHistory& names, const std::optional<TableSelection>& selection,
                  const ChangeRequest& request)
        : directory_(&directory),
          history_(&history),
          names_(&names),
          selection_(&selection),
          request_(&request) {}

    /// The table that had the file. The reference lasts until the next call.
    const std::shared_ptr<const TableVersion>& of_file(const Locator& file, Viewpoint view);
    std::shared_ptr<const TableVersion> of_table(Oid database, Oid table, Viewpoint view);
    /// Throws DataError if the catalogs of that time are not known.
    std::shared_ptr<CatalogMoment> moment(Oid database, Viewpoint view);

    /// How many were made so far. Each takes about as much memory as the database's catalogs.
    std::uint64_t moments_made() const { return moments_made_; }
    void forget();
    /// Throws Error if a condition names a column that none of the tables met so far has.
    void require_condition_columns() const;

private:
    struct KnownVersion {
        std::shared_ptr<const TableVersion> version;
        /// The table whose changes alone, beside general ones, can end it. Invalid if any can.
        Oid table{};
        ViewSpan span;
    };

    template <class Find>
    KnownVersion describe(Oid database, Viewpoint view, Find find);
    ViewSpan stable_span(Oid database, Oid table, Viewpoint view) const;
    bool is_selected(const Relation& relation, std::span<const Oid> lineage) const;
    void fill(TableVersion& version, const Relation& relation);

    const DataDirectory* directory_;
    const CatalogHistory* history_;
    const NameHistory* names_;
    const std::optional<TableSelection>* selection_;
    const ChangeRequest* request_;
    std::map<Oid, std::pair<ViewSpan, std::shared_ptr<CatalogMoment>>> moments_;
    std::uint64_t moments_made_ = 0;
    std::unordered_map<Locator, KnownVersion, LocatorHash> by_file_;
    bool has_met_table_ = false;
    std::set<std::string> condition_columns_met_;
};

}  // namespace walkit
