// Fetches WAL with a shell command, as the server's restore_command does.
#pragma once

#include "libwal/archive/wal_location.h"

namespace walkit {

/// In the command, %f is the file wanted, %p the path to put it at and %% a percent sign. %r, the
/// oldest file still needed, is a name before all others, so that no clean-up removes anything.
/// Status 1 means that there is no such file. So does another up to 125, with a warning, if the
/// command gives it for any missing file. All other failures are an Error.
///
/// Up to `jobs` commands run at once, in the current directory. They write into a new folder
/// in $TMPDIR, which goes when the source does.
std::unique_ptr<SegmentSource> open_restore_command(FileSystem& fs, const WalLocation& location,
                                                    const WantedWal& wanted, std::size_t jobs);

}  // namespace walkit
