// Rebuilds a stopped cluster's damaged pages and lost files from a backup and the WAL.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/inspect/report.h"
#include "libwal/prove/patches.h"
#include "libwal/recovery/open_source.h"

namespace walkit {

struct MendOptions {
    std::string data_directory;
    /// Any source. Without one, only pages of which the WAL has an image are mended.
    std::string backup;
    BackupChoice backup_choice;
    /// The cluster's own pg_wal is read as well.
    WalLocation wal;
    /// If there are any, only these are replaced, whatever the check says of them. They need one
    /// relation in `check`.
    std::set<BlockNumber> blocks;
    ReportOptions check;
    bool dry_run = false;
};

struct MendResult {
    std::uint64_t findings_before = 0;
    std::vector<Patches::Run> mended;
    /// The folder with the old bytes, if any were replaced.
    std::optional<std::string> saved_in;
    /// The check of the result; in a dry run, of what the result would be.
    FindingReport report;
};

/// Writes only once the WAL has led, unbroken, to the cluster's own last checkpoint. It may be
/// killed at any moment, and a new run finishes.
MendResult mend_cluster(FileSystem& fs, const MendOptions& options, WorkerPool& pool);

}  // namespace walkit
