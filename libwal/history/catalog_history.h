// The rows of the system catalogs at every point of a log, as the writer of a record saw them.
//
// A transaction sees its own changes from their records on, and those of others from their commit
// on. So nobody sees another's DDL half done.
#pragma once

#include <set>

#include "heapfile/catalog/catalog.h"
#include "heapfile/io/spill_space.h"
#include "libwal/history/catalog_pages.h"

namespace walkit {

/// From where the catalogs are seen.
struct Viewpoint {
    Lsn lsn{};
    /// The commit of the transaction that looks. Invalid if its own changes do not matter.
    Lsn own_commit{};
};

/// Viewpoints that see the same: from `from` up to before `until`, with that `own_commit`.
struct ViewSpan {
    Lsn from{};
    Lsn until = Lsn::max;
    Lsn own_commit{};

    bool contains(Viewpoint view) const {
        return view.lsn >= from && view.lsn < until && view.own_commit == own_commit;
    }
    bool operator==(const ViewSpan&) const = default;
};

class CatalogHistory {
public:
    /// Those of statistics, comments, rules and large objects say nothing about rows, and can be
    /// large.
    static bool follows(Oid catalog);

    CatalogHistory(PgVersion version, SpillSpace& space) : version_(version), space_(&space) {}

    // The tracker fills it. A database that is invalid stands for the shared catalogs.
    void forget_stored(Oid database, Oid catalog);
    /// A live tuple that no record need be known of.
    void store(Oid database, Oid catalog, TupleView tuple);
    void set_map(Oid database, const RelationMap& map) { databases_[database].map = map; }
    /// `events` are those of one transaction that committed at `lsn`, in log order.
    void commit(std::span<const TupleEvent> events, Lsn lsn);
    /// Says that a database's catalogs are not known before `until`.
    void lose(Oid database, Lsn until, std::string_view cause);
    /// Replaces the list of the catalogs with damaged pages, by database and catalog.
    void set_damage(std::map<std::pair<Oid, Oid>, std::string> damage) {
        damage_ = std::move(damage);
    }

    /// What a record's `Viewpoint` needs to know of the transaction that committed at `commit`.
    Lsn own_commit(Lsn commit) const { return commits_.contains(commit) ? commit : Lsn::invalid; }
    /// Around `view`, where nothing in the database's catalogs changes.
    ViewSpan stable_span(Oid database, Viewpoint view) const;
    /// The same for what decides how a table with plain types and enums is read, and its name.
    ViewSpan stable_span(Oid database, Oid table, Viewpoint view) const;

    /// TRUNCATE gives a table a new file, and logs no change of its rows.
    struct Truncation {
        Lsn lsn;
        Oid database;
        Oid table;
    };
    /// Those of the transaction that committed at `lsn`, in log order.
    std::span<const Truncation> truncations_at(Lsn lsn) const;

    /// For Catalog. It borrows the history.
    class Moment final : public CatalogTuples {
    public:
        Moment(const CatalogHistory& history, Viewpoint view) : history_(&history), view_(view) {}

        RelationMap map(Oid database) const override;
        void visit(Oid database, Oid catalog,
                   const std::function<void(TupleView)>& use) const override;

    private:
        const CatalogHistory* history_;
        Viewpoint view_;
    };

private:
    struct Turn {
        Lsn lsn;
        Lsn commit;
        bool is_live;         ///< From then on.
        std::uint64_t tuple;  ///< Its place in `changed`.
    };
    struct CatalogRows {
        explicit CatalogRows(SpillSpace& space) : stored(space), changed(space) {}

        Spool stored;
        Spool changed;
        /// By the row version that they concern, in log order. They outrank what is stored.
        std::unordered_map<std::string, std::vector<Turn>> turns;
    };
    /// When some rows change: for all by the keys, and for that commit's writer by the values.
    using ChangeTimes = std::map<Lsn, std::vector<Lsn>>;
    struct DatabaseRows {
        RelationMap map;
        std::map<Oid, CatalogRows> catalogs;
        Lsn lost_until{};
        std::string loss;
        ChangeTimes all_changes;
        ChangeTimes general_changes;
        std::map<Oid, ChangeTimes> table_changes;
    };

    CatalogRows& rows_of(Oid database, Oid catalog);
    void note_change(const TupleEvent& event, Lsn commit);
    void find_truncations(std::span<const TupleEvent> events, Lsn lsn);
    static void narrow(ViewSpan& span, Viewpoint view, const ChangeTimes& changes);
    ViewSpan span_of(Oid database, Viewpoint view, ChangeTimes DatabaseRows::*changes) const;

    PgVersion version_;
    SpillSpace* space_;
    std::map<Oid, DatabaseRows> databases_;
    std::set<Lsn> commits_;
    std::map<std::pair<Oid, Oid>, std::string> damage_;
    std::map<Lsn, std::vector<Truncation>> truncations_;
};

}  // namespace walkit
