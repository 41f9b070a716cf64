// waldump's options and exit status.
#pragma once

#include "tools/common/command_line.h"

namespace walkit {

const Tool& waldump_tool();

}  // namespace walkit
