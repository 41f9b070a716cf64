// Fetches WAL with a shell command, as the server's restore_command does.
#pragma once

#include "heapfile/io/file_system.h"
#include "libwal/log/segment_source.h"

namespace walkit {

/// In `command`, %f is the file wanted, %p the path to put it at and %% a percent sign. %r, the
/// oldest file still needed, is a name before all others, so that no clean-up removes anything.
/// Status 1 to 125 means that there is no such file; a signal or a higher status is an Error.
///
/// Up to `jobs` commands run at once, in the current directory. They write into a new folder
/// inside the existing directory `scratch`, which goes when the source does.
std::unique_ptr<SegmentSource> open_restore_command(FileSystem& fs, const std::string& command,
                                                    const LogFormat& format,
                                                    const std::string& scratch, std::size_t jobs);

}  // namespace walkit
