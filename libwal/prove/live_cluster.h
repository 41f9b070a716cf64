// One pass over a running cluster. It is a base backup that is never written: the files are
// measured, some pages are copied, and then the WAL from the checkpoint before that is replayed
// over them.
//
// What was pinned is then exactly as of the replay's end, as is every page that the WAL changed.
// Any other page is read when it is asked for, and may be from later.
#pragma once

#include "libwal/recovery/overlay_run.h"

namespace walkit {

/// The server has removed WAL that a pass needed. A new pass starts from a later checkpoint.
class RecycledWalError : public Error {
public:
    using Error::Error;
};

class LiveCluster {
public:
    /// Pins the catalogs, the state of transactions, and all forks but the main one of `with_maps`.
    LiveCluster(FileSystem& fs, const std::string& root, const std::set<Locator>& with_maps,
                std::uint64_t memory, WorkerPool& pool);

    /// Pages that are past the end of their fork are passed over.
    void pin_pages(const Locator& locator, std::span<const BlockNumber> blocks);
    /// Reads all of the main fork.
    void pin_pages_if(const Locator& locator, const std::function<bool(PageView)>& is_wanted);
    /// After the last pin, and before any cluster that is to meet this one is replayed.
    void finish_pinning();

    /// Of two clusters, the WAL of the one that leads takes in all that the other has.
    bool leads(const LiveCluster& other) const;
    /// To where its WAL ends now. `archive` may be empty.
    void replay(const WalLocation& archive);
    /// To where `leader` was replayed, with that one's WAL as well.
    void follow(const LiveCluster& leader, const WalLocation& archive);

    const DataDirectory& stored() const { return stored_; }
    /// These are for use after the replay.
    FileSystem& fs() { return overlay_; }
    Lsn end() const { return replayed_.reach.end; }
    /// As in ClusterAsOf.
    bool has_origin(const Locator& locator) const;

private:
    void replay_to(const RecoveryTarget& target, TimelineId on_timeline, const WalLocation& wal);
    bool is_primary() const { return stored_.control().status == ClusterStatus::in_production; }
    TimelineId timeline() const;
    std::span<const RelationFile> files_of(const Locator& locator) const;

    DataDirectory stored_;
    std::uint64_t memory_;
    WorkerPool& pool_;
    ClusterOverlay overlay_;
    std::vector<RelationFile> files_;  ///< Sorted by locator.
    OverlayResult replayed_;
};

}  // namespace walkit
