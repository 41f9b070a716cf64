// Follows the catalogs through a log, starting from those of a data directory.
#pragma once

#include "heapfile/cluster/status/outcomes.h"
#include "libwal/history/catalog_history.h"
#include "libwal/history/net_changes.h"
#include "libwal/history/open_transactions.h"

namespace walkit {

class CatalogTracker {
public:
    /// `start` is where recovery of the directory would begin: its files hold all before that.
    /// Without a history to fill, it follows only what names and DDL are made of.
    CatalogTracker(const DataDirectory& directory, Lsn start, CatalogHistory* history = nullptr);

    /// Takes every record in order. Before `start` some may be left out, at the price of seeing
    /// less DDL; a gap after it ends what can be known.
    void follow(const Record& record);
    /// False once a gap or damage has ended what can be known.
    bool is_following() const { return known_until_ == Lsn::max; }
    /// Says that nothing is known about the records that start at `from` or later.
    void lose_track(Lsn from, std::string_view cause);
    /// Grows whenever a record has changed a catalog or ended a transaction that did.
    std::uint64_t revision() const { return revision_; }

    /// Of the records so far. It also tells the history which catalogs are still damaged.
    NameHistory names();

private:
    /// Only a first scan looks for what open transactions did: after it, the log tells.
    enum class Scan : std::uint8_t { first, again };

    // Finding and reading the catalogs' files, in catalog_loading.cpp.
    bool follows(Oid catalog) const;
    void load_database(Oid oid, Oid tablespace);
    void scan_database(const DatabaseVersions& versions, Oid tablespace, Scan kind);
    void scan_other_catalogs(Oid oid, Oid tablespace, Scan kind, Oid only = Oid::invalid);
    void scan(const Locator& file, Scan kind);
    void scan_rewritten_catalog(Oid oid, Oid catalog, Lsn lsn);
    void absorb(const Locator& file, TupleView tuple, ItemPointer place);
    void store(const Locator& file, TupleView tuple);
    void track_mapped_catalog(const RelationMap& map, Oid tablespace, Oid database_oid,
                              CatalogPages::Source source);
    void change_database(const Record& record);
    void copy_database(const Record& record);
    void begin_logged_copy(const Record& record);
    void finish_logged_copy(const DatabaseRow& row);
    void change_relation_map(const Record& record);

    void change_catalog(const Record& record);
    void add_event(Xid xid, TupleEvent event);
    void end_transaction(const TransactionEnd& end, Lsn lsn);
    void commit_rewrites(std::span<const RowEvent> events, const TransactionEnd& end, Lsn lsn);
    void commit_columns(std::span<const TupleEvent> events, Lsn lsn);
    void commit(const NetChange& change, Lsn lsn);
    void lose_history(Oid database_oid, Lsn until, std::string_view why);

    DatabaseVersions& database(Oid oid) { return versions_.database(oid); }

    const DataDirectory* directory_;
    CatalogHistory* history_;
    RowJudge judge_;
    CatalogPages pages_;
    CatalogVersions versions_;
    OpenTransactions<std::vector<TupleEvent>> open_;
    /// Databases whose pages are arriving in the log, and that nothing can be read from yet.
    std::set<Oid> being_copied_;
    Lsn last_record_{};
    Lsn known_until_ = Lsn::max;
    std::uint64_t revision_ = 0;
    std::vector<std::string> problems_;
};

}  // namespace walkit
