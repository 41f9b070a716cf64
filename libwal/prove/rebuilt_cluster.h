// What a stopped cluster's files should hold: a backup, replayed to the very record at which the
// cluster stands.
#pragma once

#include "libwal/prove/mend.h"
#include "libwal/recovery/cluster_as_of.h"

namespace walkit {

/// The cluster's own line of history, and the last record on it that all its files have.
struct OwnHistory {
    OwnHistory(const DataDirectory& cluster, const WalLocation& wal, WorkerPool& pool);

    WalSupply supply;
    Log log;
    Reach reach;
};

class RebuiltCluster {
public:
    /// Replays nothing yet.
    RebuiltCluster(const DataDirectory& cluster, const MendOptions& options, WorkerPool& pool);

    /// These throw unless the WAL is unbroken from the backup to the cluster's own checkpoint.
    void replay(std::span<const Locator> relations);
    std::vector<Locator> find_catalogs();

    ClusterAsOf& as_of() { return as_of_.value(); }
    Lsn end() const { return end_; }

private:
    void require_own_checkpoint();
    [[noreturn]] void refuse(const Error& cause) const;

    const DataDirectory& cluster_;
    std::string backup_;
    RecoveryOptions recovery_;
    OpenedSource source_;
    std::optional<ClusterAsOf> as_of_;
    Lsn end_{};
};

}  // namespace walkit
