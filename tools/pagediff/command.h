// The pagediff command.
#pragma once

#include "tools/common/command_line.h"

namespace walkit {

const Tool& pagediff_tool();

}  // namespace walkit
