// The options that pick a backup, alike in every tool that reads one.
#pragma once

#include "libwal/recovery/open_source.h"
#include "tools/common/command_line.h"

namespace walkit {

inline constexpr Option backup_option{"backup", 0, "NAME",
                                      "read this backup (default: the newest that fits)"};
inline constexpr Option stanza_option{"stanza", 0, "NAME",
                                      "read this pgBackRest stanza or Barman server"};

BackupChoice backup_choice_from(const CommandLine& line);

/// `backup 20260301-020000F (full) at "PATH"`.
std::string describe_backup(const BackupInfo& backup);

/// open_source, for tools whose standard output is data: a backup that was chosen is named on
/// standard error.
OpenedSource open_and_name_source(const CommandLine& line, FileSystem& fs,
                                  const BackupChoice& choice, RecoveryOptions& options);

}  // namespace walkit
