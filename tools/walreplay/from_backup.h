// The runs of walreplay that only read what -D names, which may then be any backup.
#pragma once

#include "libwal/recovery/open_source.h"
#include "tools/common/command_line.h"
#include "tools/walreplay/report.h"

namespace walkit {

/// For --relation and --dry-run. The report will name the backup.
OpenedSource open_reported_source(const CommandLine& line, FileSystem& fs, RecoveryOptions& options,
                                  ReplayReport& report);

/// walreplay -D BACKUP -o DIR.
void restore_backup(const CommandLine& line, FileSystem& fs, const RecoveryOptions& options,
                    ReplayReport& report);

/// Throws unless -D can be changed where it lies.
void require_replay_in_place(const CommandLine& line, FileSystem& fs,
                             const RecoveryOptions& options);

}  // namespace walkit
