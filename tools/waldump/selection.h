// The options that say which log to read, and which of its records.
#pragma once

#include "libwal/archive/requested_log.h"
#include "libwal/dump/record_filter.h"
#include "libwal/history/commit_times.h"
#include "tools/common/command_line.h"

namespace walkit {

LogRequest read_log_request(const CommandLine& line);
/// pg_waldump reads one timeline, and searches no archive below the current directory.
void look_as_pg_waldump(LogRequest& request, FileSystem& fs);
/// Where no WAL is named, --pgdata's own comes after the usual places. If one of those has WAL
/// instead, stderr says so, because that may lack the cluster's latest records.
void choose_default_wal(LogRequest& request, FileSystem& fs, const std::string& data_directory,
                        std::string_view program);

/// pg_waldump takes the last of a repeated option, except of --rmgr.
CommandLine without_repeats(const CommandLine& line);

TimeWindow read_time_window(const CommandLine& line);

/// Relations given by name are left for the caller to add.
RecordFilter read_record_filter(const CommandLine& line);
/// Lets the filter take these files too.
void add_relation(RecordFilter& filter, decltype(RecordFilter::relation) owns_file);

/// UINT64_MAX for no limit.
std::uint64_t read_limit(const CommandLine& line);

bool asks_for_manager_list(const CommandLine& line);

}  // namespace walkit
