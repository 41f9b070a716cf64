// waldump --verify.
#pragma once

#include "tools/common/command_line.h"

namespace walkit {

ExitStatus run_verify(const CommandLine& line, FileSystem& fs);

}  // namespace walkit
