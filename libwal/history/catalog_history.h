// The rows of the system catalogs at every point of a log, as the writer of a record saw them.
//
// A change to a catalog counts from its own record on, if its transaction ever commits. That is
// right for the transaction itself, and its locks keep all others from writing to the table until
// then.
#pragma once

#include <set>

#include "heapfile/catalog/catalog.h"
#include "heapfile/io/spill_space.h"
#include "libwal/history/catalog_pages.h"

namespace walkit {

/// From `from` up to before `until`.
struct LsnSpan {
    Lsn from{};
    Lsn until = Lsn::max;

    bool contains(Lsn lsn) const { return lsn >= from && lsn < until; }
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

    /// Around `lsn`, where nothing in the database's catalogs changes.
    LsnSpan stable_span(Oid database, Lsn lsn) const;
    /// The same for what decides how a table with plain types and enums is read, and its name.
    LsnSpan stable_span(Oid database, Oid table, Lsn lsn) const;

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
        Moment(const CatalogHistory& history, Lsn lsn) : history_(&history), lsn_(lsn) {}

        RelationMap map(Oid database) const override;
        void visit(Oid database, Oid catalog,
                   const std::function<void(TupleView)>& use) const override;

    private:
        const CatalogHistory* history_;
        Lsn lsn_;
    };

private:
    struct Turn {
        Lsn lsn;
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
    struct DatabaseRows {
        RelationMap map;
        std::map<Oid, CatalogRows> catalogs;
        Lsn lost_until{};
        std::string loss;
        std::set<Lsn> all_changes;
        std::set<Lsn> general_changes;
        std::map<Oid, std::set<Lsn>> table_changes;
    };

    CatalogRows& rows_of(Oid database, Oid catalog);
    void note_change(const TupleEvent& event);
    void find_truncations(std::span<const TupleEvent> events, Lsn lsn);
    void narrow(LsnSpan& span, Oid database, Lsn lsn, std::set<Lsn> DatabaseRows::*changes) const;

    PgVersion version_;
    SpillSpace* space_;
    std::map<Oid, DatabaseRows> databases_;
    std::map<std::pair<Oid, Oid>, std::string> damage_;
    std::map<Lsn, std::vector<Truncation>> truncations_;
};

}  // namespace walkit
