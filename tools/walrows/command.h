// walrows's command line.
#pragma once

#include "tools/common/command_line.h"

namespace walkit {

const Tool& walrows_tool();

}  // namespace walkit
