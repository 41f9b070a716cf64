// What is said, and which status is returned, when reading has stopped.
#pragma once

#include "libwal/archive/requested_log.h"
#include "libwal/log/log_end.h"
#include "tools/common/command_line.h"

namespace walkit {

/// Only damage is a finding.
ExitStatus end_as_waldump(const LogEnd& end, LogRange range, bool end_was_given);

/// Whatever stops the reader is an error, in the words of that release's pg_waldump.
ExitStatus end_as_pg_waldump(const LogEnd& end, const Log& log, LogRange range);

/// Whether pg_waldump would not go on to print its statistics.
inline bool ends_pg_waldump_at_once(const LogEnd& end) {
    return end.obstacle == Obstacle::missing_segment || end.obstacle == Obstacle::short_segment;
}

/// pg_waldump's remark when the first record does not start where reading did.
void tell_of_skipped_bytes(std::string_view program, const LogFormat& format, Lsn start,
                           Lsn first_record, bool may_use_stdout);

}  // namespace walkit
