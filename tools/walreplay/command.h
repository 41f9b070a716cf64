// walreplay's command line.
#pragma once

#include "tools/common/command_line.h"

namespace walkit {

const Tool& walreplay_tool();

}  // namespace walkit
