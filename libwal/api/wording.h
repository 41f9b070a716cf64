// Messages are written for the users of the tools, whose flags a program does not have.
#pragma once

#include <string>
#include <string_view>

namespace wal {

/// Names the library's setting in place of each flag, and drops advice that needs a flag for which
/// there is none. Text in double quotes, such as a path or a value, stays as it is.
std::string without_flags(std::string_view message);

}  // namespace wal
