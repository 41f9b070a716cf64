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
    /// Whether the user asked for the end of the WAL, or for the timeline, though these are the
    /// defaults. Otherwise the directory's own recovery settings count.
    bool end_is_chosen = false;
    bool timeline_is_chosen = false;
    bool promote = false;
    bool finish = false;  ///< Ends crash recovery, on the same timeline. Not with `promote`.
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
    /// Whether it is now a cleanly stopped primary on the timeline that it crashed on.
    bool finished = false;
};

/// Throws DataError for damage and Error for other trouble. Either way nothing is lost: once the
/// cause is mended, the same call goes on.
RecoverySummary recover(FileSystem& fs, const RecoveryOptions& options);

}  // namespace walkit
