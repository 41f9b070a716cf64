// Where the user says that WAL is, and the one way to open it.
#pragma once

#include <functional>

#include "heapfile/io/file_system.h"
#include "libwal/log/segment_source.h"

namespace walkit {

/// Paths or a command, not both.
struct WalLocation {
    /// Folders, repositories, tar files or segments, whose WAL adds up.
    std::vector<std::string> paths;
    std::optional<std::string> restore_command;
    /// Told, on any thread, when a failure of the command is taken for a missing file, and of a
    /// path that adds nothing.
    std::function<void(const std::string&)> warn;
    /// The same WAL, if someone has opened it already and read ahead.
    std::shared_ptr<SegmentSource> opened;

    bool empty() const { return paths.empty() && !restore_command; }
};

/// What is known of the wanted log. An archive may hold several, one for each release that the
/// cluster was upgraded to; and a restore command can only be asked for a file by its name.
struct WantedWal {
    /// From pg_control. If the WAL has no segment of this format, the source has another.
    std::optional<LogFormat> format;
    /// The plain name of a segment that must be there.
    std::string segment;
    /// Where reading will begin, and on which timeline or an ancestor of it.
    std::optional<Lsn> start;
    std::optional<TimelineId> timeline;
};

/// `location` is not empty. Up to `jobs` threads fetch and decompress ahead of need.
std::unique_ptr<SegmentSource> open_wal(FileSystem& fs, const WalLocation& location,
                                        std::size_t jobs, const WantedWal& wanted = {});

}  // namespace walkit
