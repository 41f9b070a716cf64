// pagediff --online: the check and the comparison, on clusters whose servers run.
#pragma once

#include "tools/common/command_line.h"

namespace walkit {

inline constexpr Option online_option{"online", 0, "", "check or compare while the servers run"};

ExitStatus run_online(const CommandLine& line, FileSystem& fs);

}  // namespace walkit
