// Reads the committed row changes that a request selects, in commit order.
//
// The WAL is read twice. The first pass follows the catalogs, which for a data directory that is
// newer than the changes tells what they were. The second redoes the tables' pages.
#pragma once

#include "libwal/history/catalog_tracker.h"
#include "libwal/rows/changes/change_capture.h"
#include "libwal/rows/changes/change_start.h"
#include "libwal/rows/shortfalls.h"

namespace walkit {

struct RowChange {
    ChangeHead head;
    Commit commit;
    const TableVersion* version;
    /// Empty if there is none, or if it is not known.
    Bytes old_tuple;
    Bytes new_tuple;
    /// For the insert of a row that moved to another partition: where its delete is, even if that
    /// is not selected.
    Lsn moved_from{};

    bool has_old() const {
        return head.kind == ChangeKind::update || head.kind == ChangeKind::remove;
    }
    bool has_new() const {
        return head.kind == ChangeKind::update || head.kind == ChangeKind::insert;
    }
};

/// All of it lasts until the sink returns. The request's conditions are still to be applied.
struct ChangeBatch {
    std::vector<RowChange> changes;
    std::vector<Commit> commits;  ///< Those that begin in it, with or without changes.
    std::vector<std::shared_ptr<const TableVersion>> versions;
    bool ends_transaction = false;  ///< If false, its last transaction may go on in the next.
};
using ChangeSink = std::function<void(const ChangeBatch&)>;

class ChangeReader {
public:
    /// Opens the WAL and reads the directory's catalogs. With `reads_to_end` both passes go to the
    /// end of the WAL, so that the present is known too. It borrows its arguments.
    ChangeReader(FileSystem& fs, const RecoveryOptions& options, const ChangeRequest& request,
                 Shortfalls& shortfalls, bool reads_to_end);

    /// With `follow`, returns only after an interrupt.
    void run(const ChangeSink& sink);

    // For sinks.
    const ChangeRequest& request() const { return *request_; }
    WorkerPool& pool() { return pool_; }
    SpillSpace& space() { return space_; }
    ChangeToast& toast() { return toast_; }
    TableVersions& versions() { return versions_; }
    const NameHistory& names() const { return names_; }
    const TableSelection& selection() const { return selection_.value(); }
    const ChangeCapture& capture() const { return capture_; }
    PgVersion version() const { return stored_.version(); }
    const ChangeStart& start() const { return start_; }
    /// Where the WAL that was read ends, and the first transaction that it does not know.
    Lsn end() const { return end_; }
    Xid next_xid() const { return xid_of(next_xid_); }
    /// Why a tuple is not known, and what would supply it.
    std::string why_no_tuple() const;

private:
    /// Returns whether there was any new record.
    bool follow_catalogs();
    void look_at(const Record& record);
    void note_named_transaction(const TransactionEnd& end, Lsn lsn);
    bool is_past_selection(const Record& record) const;
    void judge_end_of_wal(const LogEnd& end);
    void report_named_transactions();
    void reopen_wal();

    void report_if_partial(Xid xid);
    void end_transaction(const Record& record);
    bool after_window(const Record& last);
    void drain();
    Viewpoint view_of(const ChangeHead& head) const { return {head.lsn, own_commit_}; }
    Lsn pair_with_move(const ChangeHead& head);
    void add_to_batch(const ChangeHead& head, Bytes tuples, ChangeBatch& batch);

    const RecoveryOptions* options_;
    const ChangeRequest* request_;
    Shortfalls* shortfalls_;
    bool reads_to_end_;
    WorkerPool pool_;
    SpillSpace space_;
    DataDirectory stored_;
    bool is_running_;
    std::unique_ptr<WalSupply> supply_;
    StartingPoint stored_start_;
    ChangeStart start_;
    LogMonitor monitor_;

    CatalogHistory history_;
    CatalogTracker tracker_;
    NameHistory names_;
    std::optional<std::uint64_t> names_revision_;
    std::optional<TableSelection> selection_;
    TableVersions versions_;
    Lsn last_record_{};
    Lsn end_;
    FullXid next_xid_;
    /// The last record of the selection, once one beyond it has been seen.
    Lsn selection_end_ = Lsn::max;
    std::set<Xid> named_unseen_;
    std::set<Lsn> named_commits_;
    std::unordered_set<Xid> named_writers_;

    ClusterOverlay reachable_files_;
    DataDirectory reachable_;
    ChangeToast toast_;
    ChangeQueue queue_;
    ChangeCapture capture_;
    const ChangeSink* sink_ = nullptr;
    Commit commit_;
    Lsn own_commit_{};
    /// The delete of a row that is on its way to another partition, and that partition's root.
    std::optional<std::pair<ChangeHead, Oid>> move_;
    Xid last_partial_{};
    ByteVector buffer_;
};

}  // namespace walkit
