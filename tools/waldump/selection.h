// The options that say which log to read, and which of its records.
#pragma once

#include "libwal/archive/requested_log.h"
#include "libwal/dump/record_filter.h"
#include "tools/common/command_line.h"

namespace walkit {

LogRequest read_log_request(const CommandLine& line);
/// pg_waldump reads one timeline, and searches no archive below the current directory.
void look_as_pg_waldump(LogRequest& request, FileSystem& fs);

/// A relation given by name is left for the caller to fill in.
RecordFilter read_record_filter(const CommandLine& line);

/// UINT64_MAX for no limit.
std::uint64_t read_limit(const CommandLine& line);

bool asks_for_manager_list(const CommandLine& line);

}  // namespace walkit
