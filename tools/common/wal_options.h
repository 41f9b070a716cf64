// The options that say where WAL is, alike in every tool.
#pragma once

#include "libwal/archive/wal_location.h"
#include "tools/common/command_line.h"

namespace walkit {

inline constexpr Option restore_command_option{
    "restore-command", 0, "COMMAND", "fetch WAL file %f to path %p with this shell command"};

/// Every --path, or --restore-command. Empty if there is neither. It warns on standard error.
WalLocation read_wal_location(const CommandLine& line);

/// For WalLocation::warn: a run may open the WAL several times, but should warn once.
decltype(WalLocation::warn) once_each(decltype(WalLocation::warn) warn);

}  // namespace walkit
