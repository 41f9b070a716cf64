// Running the user's restore command.
#pragma once

#include <string>
#include <string_view>

namespace walkit {

/// Fills in the placeholders, so that the shell takes `path` as text. Throws UsageError.
std::string expand_command(std::string_view command, std::string_view name, std::string_view path);

struct ShellResult {
    int status = 0;
    int signal = 0;      ///< That ended it, if one did.
    std::string output;  ///< The end of what it wrote to both streams.

    std::string_view last_line() const;
    /// "status 1 (its last line)" or "signal 9".
    std::string describe() const;
};

enum class ShellOutput : bool { discard, keep };

ShellResult run_shell(std::string line, ShellOutput output);

}  // namespace walkit
