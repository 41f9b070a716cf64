// Users' text in the shell commands that messages suggest.
#pragma once

#include <string>
#include <string_view>

namespace walkit {

/// As one word of a command, on one line and safe for a terminal.
std::string shell_word(std::string_view text);

}  // namespace walkit
