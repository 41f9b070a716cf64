// Makes a load all or nothing.
//
// Until the commit everything goes to temporary files, and the cluster is untouched. Then:
//
// 1. The temporary files are synced. A failure up to here leaves no trace.
// 2. pg_control is set to "in production": from now on a server would start with crash recovery.
// 3. The new segments get their names, from the first to the last. So the log is always whole,
//    and has the commit record only at the end.
// 4. The pages, pg_xact and pg_commit_ts are put in place, as recovery would put them.
// 5. pg_control is set to "shut down" at the new checkpoint, so no recovery is needed.
//
// A recovery that ends before the commit record must show no row. Frozen rows would not wait for
// it, so a small transaction first points their table at an empty file, and the commit points it
// back. An index is written to a new file, to which the commit points it.
//
// If rows are not logged, the WAL instead holds records that take all changes back, and only step
// 5, which skips those records, commits. Recovery empties an unlogged table in any case.
#pragma once

#include "libwal/load/write/catalog_editor.h"
#include "libwal/load/write/page_builder.h"

namespace walkit {

/// What pg_class is to say of a relation's size.
struct RelationCounts {
    std::uint32_t pages = 0;
    double rows = 0;
    std::int64_t added_frozen_pages = 0;  ///< Negative if the load took a page out of the map.
};

/// Whatever logs must be called by one thread at a time, in the order of the log.
class LoadTransaction {
public:
    /// The caller holds the directory's lock. A scratch cluster has no catalog.
    LoadTransaction(DataDirectory& directory, const Catalog* catalog, bool archiving,
                    RowLogging logging);

    const DataDirectory& directory() const { return directory_; }
    Xid xid() const { return xid_of(first_xid_); }
    LogWriter& log() { return log_; }
    Staging& staging() { return staging_; }
    PageEditor& pages() { return pages_; }
    /// The cluster's counter, for the ids of TOAST values.
    Oid& next_oid() { return next_oid_; }
    WritingRules rules_for(bool is_unlogged) const;

    /// Makes queries on standbys wait for the commit.
    void lock(const Relation& table);
    /// Until the commit these heaps and B-trees are empty for everybody, whatever their files get.
    void hide_until_commit(std::span<const Relation* const> relations);
    /// An empty file, which takes the place of the index's own at the commit.
    StagedFork& replace_file(const Relation& index);
    void set_counts(const Relation& relation, const RelationCounts& counts);
    /// From the commit on, queries do without the index until it is rebuilt.
    void mark_invalid(const Relation& index);
    /// For a fork whose changes are not logged: a crash before the end takes them back.
    void undo_after_crash(StagedFork& fork) { undone_forks_.push_back(&fork); }

    void commit(WorkerPool& pool, LoadSummary& summary);

private:
    struct ClassChange {
        const Relation* relation = nullptr;
        std::optional<Oid> file_number;
        std::optional<RelationCounts> counts;
    };

    Xid start_transaction();
    CatalogEditor& editor_for(const Relation& relation);
    ClassChange& change_of(const Relation& relation);
    Locator unused_locator(const Relation& relation);
    void log_creation(const Locator& locator, Fork fork, Xid creator);
    Lsn log_image(const PageId& id, PageView image, Xid writer);
    void copy_init_fork(const Locator& from, const Locator& to);
    void apply_class_changes();
    void log_undo(StagedFork& fork);
    void log_commit(Xid ending, std::span<const Relation* const> changed,
                    std::span<const Locator> dropped);
    Checkpoint log_checkpoint();
    void remove_dropped_files();

    DataDirectory& directory_;
    const Catalog* catalog_;
    RowLogging logging_;
    LogWriter log_;
    Staging staging_;
    PageEditor pages_;
    std::optional<CatalogEditor> editor_;
    Lsn start_;
    FullXid first_xid_;
    FullXid next_xid_;
    std::map<Xid, Timestamp> commit_times_;
    Oid next_oid_;
    Oid next_file_number_;
    std::set<Oid> locked_;
    std::map<Oid, ClassChange> class_changes_;
    std::vector<Locator> new_files_;
    std::vector<Locator> dropped_files_;
    std::vector<StagedFork*> undone_forks_;
};

}  // namespace walkit
