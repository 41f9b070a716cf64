// Where walrows writes: results to standard output, and all else to standard error.
#pragma once

#include "libwal/recovery/recovery.h"
#include "tools/common/command_line.h"
#include "tools/common/messages.h"

namespace walkit {

/// Any threads may use it at once.
class Screen {
public:
    explicit Screen(const CommandLine& line);

    /// On a terminal, control characters other than tabs and line ends are spelt out.
    void write(std::string_view text);
    /// For text that is safe already, and may have colours.
    void write_as_is(std::string_view text);
    /// `kind` is "warning" or "error", or empty for a plain remark.
    void say(std::string_view kind, std::string_view text);

    bool shows_progress() const { return shows_progress_; }
    void show_replay(const RecoveryProgress& progress);
    void show_scan(const std::string& table, std::uint64_t done, std::uint64_t total);

private:
    bool to_terminal_;
    bool shows_progress_;
    ProgressLine progress_{ProgressLine::First::after_a_while};
};

}  // namespace walkit
