// Brings a data directory forward to a target, as the server's recovery would.
#pragma once

#include "libwal/recovery/route.h"

namespace walkit {

struct RecoveryProgress {
    Lsn start;
    Reach reach;
    Lsn expected_end;  ///< An estimate; invalid if there is none.
};

struct RecoveryOptions {
    static constexpr std::uint64_t least_memory = 16 << 20;

    std::string data_directory;
    WalLocation wal;
    TablespaceMappings tablespaces;
    RecoveryTarget target;
    TimelineChoice timeline;
    bool promote = false;
    bool dry_run = false;
    std::size_t jobs = 1;
    std::uint64_t memory = 1 << 30;  ///< For cached pages.
    ImageCheck check_image;          ///< Optional.
    WarningSink warn = [](const std::string& /*text*/) {};
    std::function<void(const RecoveryProgress&)> progress;  ///< Optional.
};

struct RecoverySummary {
    Lsn start{};
    Reach reach;
    TimelineId timeline{};  ///< Of the last record replayed.
    /// The directory was there already, and nothing was replayed.
    bool already_there = false;
    /// Whether the directory is now a primary, and on which timeline.
    std::optional<TimelineId> promoted_to;
};

/// Throws DataError for damage and Error for other trouble. Either way nothing is lost: once the
/// cause is mended, the same call goes on.
RecoverySummary recover(FileSystem& fs, const RecoveryOptions& options);

}  // namespace walkit
