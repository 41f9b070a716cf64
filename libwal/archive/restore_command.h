// Fetches WAL with a shell command, as the server's restore_command does.
#pragma once

#include "heapfile/base/error.h"
#include "libwal/archive/wal_location.h"

namespace walkit {

/// The command has failed in a way that cannot mean "no such file".
class RestoreCommandError : public Error {
public:
    using Error::Error;
};

/// Told, on any thread, of a failure that counts as a missing segment although it does not say so.
using RestoreDoubtSink = std::function<void(const std::string&)>;

/// In the command, %f is the file wanted, %p the path to put it at and %% a percent sign. %r, the
/// oldest file still needed, is a name before all others, so that no clean-up removes anything.
/// Status 1 means that there is no such file. So does another up to 125, with a warning, if the
/// command gives it for any missing file. All other failures are a RestoreCommandError.
///
/// Up to `jobs` commands, or four, run at once, in the current directory. They write into a new
/// folder in $TMPDIR, which goes when the source does.
std::unique_ptr<SegmentSource> open_restore_command(FileSystem& fs, const WalLocation& location,
                                                    const WantedWal& wanted, std::size_t jobs,
                                                    RestoreDoubtSink doubt = {});

}  // namespace walkit
