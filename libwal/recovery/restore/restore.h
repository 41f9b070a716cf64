// Makes a new data directory from a backup, and brings it to a recovery target.
#pragma once

#include "libwal/recovery/open_source.h"

namespace walkit {

struct RestoreRequest {
    std::string output;
    BackupChoice choice;
    /// Both are optional. The first is called once, before anything is written.
    std::function<void(const BackupInfo&, const WalLocation&)> chosen;
    /// `total` is 0 if it is not known. One thread at a time calls it.
    std::function<void(std::uint64_t unpacked, std::uint64_t total)> progress;
};

struct RestoreSummary {
    BackupCoverage unpacked;
    RecoverySummary recovery;
};

/// `options.data_directory` is the source, which is only read. Throws as `recover` does, having
/// removed what it made. After a kill, the same call clears the leftovers and begins again.
RestoreSummary restore(FileSystem& fs, const RecoveryOptions& options,
                       const RestoreRequest& request);

}  // namespace walkit
