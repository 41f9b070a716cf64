// The standard streams.
#pragma once

#include <string_view>

namespace walkit {

/// Unbuffered. Throws IoError, except that a closed pipe ends the process quietly by SIGPIPE.
void write_stdout(std::string_view text);
/// Unbuffered; failures are ignored, there being nowhere left to report them.
void write_stderr(std::string_view text);

bool stdin_is_terminal();
bool stdout_is_terminal();
bool stderr_is_terminal();

}  // namespace walkit
