// walload's options and exit status.
#pragma once

#include "tools/common/command_line.h"

namespace walkit {

const Tool& walload_tool();

}  // namespace walkit
