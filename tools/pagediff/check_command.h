// pagediff --check and --repair.
#pragma once

#include "tools/common/command_line.h"

namespace walkit {

ExitStatus run_check(const CommandLine& line, FileSystem& outer);

}  // namespace walkit
