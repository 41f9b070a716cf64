#include "tools/walrows/screen.h"

#include "heapfile/base/text_buffer.h"
#include "heapfile/io/console.h"

namespace walkit {

Screen::Screen(const CommandLine& line)
    : to_terminal_(stdout_is_terminal()),
      shows_progress_(line.has("progress") || stderr_is_terminal()) {}

void Screen::write_as_is(std::string_view text) {
    if (to_terminal_) {
        progress_.clear();
    }
    write_stdout(text);
}

void Screen::write(std::string_view text) {
    if (!to_terminal_) {
        write_stdout(text);
        return;
    }
    std::string safe;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of("\t\n"), text.size());
        safe.append(printable(text.substr(0, end))).append(text.substr(end, 1));
        text.remove_prefix(std::min(text.size(), end + 1));
    }
    write_as_is(safe);
}

void Screen::say(std::string_view kind, std::string_view text) {
    progress_.say("walrows", fmt::format("{}{}{}", kind, kind.empty() ? "" : ": ", text));
}

void Screen::show_replay(const RecoveryProgress& progress) {
    if (progress_.is_due()) {
        progress_.show(fmt::format("reading WAL: at {}, after {}", progress.reach.end,
                                   format_size(progress.reach.end - progress.start)));
    }
}

void Screen::show_scan(const std::string& table, std::uint64_t done, std::uint64_t total) {
    if (progress_.is_due()) {
        progress_.show(
            fmt::format("reading {}: {} of {}", table, format_size(done), format_size(total)));
    }
}

}  // namespace walkit
