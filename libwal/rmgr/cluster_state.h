// Everything that replay keeps outside the relations: counters, SLRUs, prepared transactions and
// replication origins. Cluster effects run on it one at a time, in log order.
#pragma once

#include <functional>

#include "heapfile/cluster/replication_origins.h"
#include "heapfile/cluster/status/commit_timestamps.h"
#include "heapfile/cluster/status/multixact.h"
#include "heapfile/cluster/status/two_phase.h"
#include "libwal/rmgr/relation_storage.h"

namespace walkit {

struct ReplayedCheckpoint {
    Lsn lsn{};
    Lsn end_lsn{};
    bool is_shutdown = false;
    Checkpoint content;
};

/// Moves the next multixact and its offset forward to these, each on its own circle.
void raise_next_multixact(Checkpoint& counters, MultiXactId multi, std::uint32_t offset);

class ClusterState {
public:
    /// Set by whoever drives replay.
    struct Hooks {
        std::function<void(const std::string&)> warn = [](const std::string&) {};
        /// Runs before any file changes here, so that minRecoveryPoint can be raised first.
        std::function<void()> before_write = [] {};
        /// Whether the files are known to hold nothing later than this record. Until then, what
        /// it needs may have been removed by a later one.
        std::function<bool(Lsn record)> is_consistent = [](Lsn) { return false; };
    };

    /// Reads the cluster's files and writes nothing.
    ClusterState(DataDirectory& directory, RelationStorage& storage, const Checkpoint& start);
    ClusterState(const ClusterState&) = delete;
    ClusterState& operator=(const ClusterState&) = delete;
    ~ClusterState() = default;

    Hooks hooks;

    DataDirectory& directory() { return *directory_; }
    /// Only for barriers.
    RelationStorage& storage() { return *storage_; }
    bool hints_logged() const { return directory_->control().hints_logged(); }

    /// The counters, timeline and full_page_writes so far: what a checkpoint made now would hold.
    Checkpoint& counters() { return counters_; }
    TimelineId timeline() const { return counters_.timeline; }
    /// Moves the next xid past this one.
    void note_xid(Xid xid) {
        if (is_normal(xid) && !precedes(xid, xid_of(counters_.next_xid))) {
            counters_.next_xid = successor(widen(xid, counters_.next_xid));
        }
    }

    /// Nothing until a checkpoint record has been replayed.
    const std::optional<ReplayedCheckpoint>& latest_checkpoint() const { return checkpoint_; }
    void note_checkpoint(const ReplayedCheckpoint& checkpoint) { checkpoint_ = checkpoint; }
    /// For work that must not be repeated once later records have been applied, like copying a
    /// database: asks for a restartpoint at the first checkpoint whose redo pointer is at or past
    /// `lsn`. One that was already under way does not do.
    void request_restartpoint(Lsn lsn) { restartpoint_requests_.insert(lsn); }
    /// True from such a checkpoint until a flush at its redo pointer.
    bool restartpoint_due() const {
        return checkpoint_ && !restartpoint_requests_.empty() &&
               *restartpoint_requests_.begin() <= checkpoint_->content.redo;
    }

    /// Those copied from a directory that a later record may already have emptied.
    std::set<Oid> doubtful_databases;
    /// Warns of each of those that replay has left with files but without its catalogs.
    void warn_of_lost_databases();

    /// The time in the latest commit or abort record.
    std::optional<Timestamp> last_commit_time;

    TransactionLog& transactions() { return transactions_; }
    MultiXactLog& multixacts() { return multixacts_; }
    CommitTimestamps& commit_timestamps() { return commit_timestamps_; }
    PreparedTransactions& prepared() { return prepared_; }
    ReplicationOrigins& origins() { return origins_; }

    /// Older minor releases log the zeroing of a multixact offsets page only after a multixact
    /// whose end lies on it. These tell that case from a page that is to be wiped.
    struct OffsetPages {
        std::optional<SlruPage> last_zeroed;
        std::optional<SlruPage> zeroed_early;
    };
    OffsetPages offset_pages;

    /// Takes on new settings in the control file's copy in memory.
    void change_settings(const ServerSettings& settings);
    /// Does nothing unless commit timestamps are tracked.
    void record_commit_time(Xid xid, PackedArray<Xid> subtransactions, Timestamp time,
                            std::uint16_t origin);

    /// The next flush syncs this file or directory, if it is still there, and its parent.
    void sync_later(const std::string& path) { unsynced_.insert(path); }
    /// Makes all of this durable, so that replay can start again from `redo`. Prepared
    /// transactions get a file if their record ends at or before it.
    void flush(Lsn redo);

private:
    void start_commit_timestamps();
    std::array<Slru*, 4> slrus();

    DataDirectory* directory_;
    RelationStorage* storage_;
    Checkpoint counters_;
    TransactionLog transactions_;
    MultiXactLog multixacts_;
    CommitTimestamps commit_timestamps_;
    PreparedTransactions prepared_;
    ReplicationOrigins origins_;
    std::optional<ReplayedCheckpoint> checkpoint_;
    std::set<std::string> unsynced_;
    std::set<Lsn> restartpoint_requests_;
};

}  // namespace walkit
