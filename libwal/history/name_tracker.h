// Follows the catalogs through a log, starting from those of a data directory.
#pragma once

#include "heapfile/cluster/outcomes.h"
#include "libwal/history/net_changes.h"

namespace walkit {

struct TransactionEnd;

class NameTracker {
public:
    /// `start` is where recovery of the directory would begin: its files hold all before that.
    NameTracker(const DataDirectory& directory, Lsn start);

    /// Takes every record in order. Before `start` some may be left out, at the price of seeing
    /// less DDL; a gap after it ends what can be known.
    void follow(const Record& record);
    /// False once a gap or damage has ended what can be known.
    bool is_following() const { return known_until_ == Lsn::max; }
    /// Says that nothing is known about the records that start at `from` or later.
    void lose_track(Lsn from, std::string_view cause);

    NameHistory finish() &&;

private:
    /// Only a first scan looks for what open transactions did: after it, the log tells.
    enum class Scan : std::uint8_t { first, again };

    void load_database(Oid oid, Oid tablespace);
    void scan_database(const DatabaseVersions& versions, Oid tablespace, Scan kind);
    void scan(const Locator& file, Scan kind);
    void scan_rewritten_catalog(Oid oid, Lsn lsn);
    void absorb(const Locator& file, TupleView tuple, ItemPointer place);
    void store(Oid database_oid, const CatalogRow& row);
    void track_mapped_catalog(const RelationMap& map, Oid tablespace, Oid database_oid,
                              CatalogPages::Source source);

    void change_catalog(const Record& record);
    void add_event(Xid xid, RowEvent event);
    void end_transaction(const TransactionEnd& end, Lsn lsn);
    void keep_drafts(std::span<const RowEvent> events, std::span<const NetChange> changes, Lsn lsn);
    void commit(const NetChange& change, Lsn lsn);
    void change_database(const Record& record);
    void copy_database(const Record& record);
    void begin_logged_copy(const Record& record);
    void finish_logged_copy(const DatabaseRow& row);
    void change_relation_map(const Record& record);

    DatabaseVersions& database(Oid oid);
    DatabaseVersions& begin_database(Oid oid, Lsn lsn);
    template <class Use>
    void with_versions(Oid database_oid, const CatalogRow& row, Use use);

    const DataDirectory* directory_;
    RowJudge judge_;
    CatalogPages pages_;
    CatalogVersions versions_;
    std::unordered_map<Xid, std::vector<RowEvent>> open_events_;
    /// Databases whose pages are arriving in the log, and that nothing can be read from yet.
    std::set<Oid> being_copied_;
    Lsn last_record_{};
    Lsn known_until_ = Lsn::max;
    std::vector<std::string> problems_;
};

}  // namespace walkit
