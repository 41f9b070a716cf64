// walreplay --list: a source's backups, and the span to which each can be recovered.
#pragma once

#include "libwal/recovery/recovery.h"
#include "tools/common/command_line.h"

namespace walkit {

/// A finding if some backup is damaged, or lacks WAL that it needs.
ExitStatus list_backups(const CommandLine& line, FileSystem& fs, const RecoveryOptions& options);

}  // namespace walkit
