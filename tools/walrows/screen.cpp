#include "tools/walrows/screen.h"

#include <utility>

#include "heapfile/base/text_buffer.h"
#include "heapfile/io/console.h"

namespace walkit {

Screen::Screen(const CommandLine& line)
    : to_terminal_(stdout_is_terminal()),
      shows_progress_(line.has("progress") || stderr_is_terminal()) {}

void Screen::clear_progress() {
    if (std::exchange(has_progress_line_, false)) {
        write_stderr("\r\x1B[K");
    }
}

void Screen::write_as_is(std::string_view text) {
    if (to_terminal_) {
        const std::scoped_lock lock(mutex_);
        clear_progress();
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
    const std::scoped_lock lock(mutex_);
    clear_progress();
    write_stderr(fmt::format("walrows: {}{}{}\n", kind, kind.empty() ? "" : ": ", printable(text)));
}

bool Screen::is_progress_due() {
    const std::scoped_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (now - last_progress_ < std::chrono::milliseconds(stderr_is_terminal() ? 200 : 5000)) {
        return false;
    }
    last_progress_ = now;
    return true;
}

void Screen::show_progress(const std::string& text) {
    const std::scoped_lock lock(mutex_);
    clear_progress();
    has_progress_line_ = stderr_is_terminal();
    write_stderr(printable(text) + (has_progress_line_ ? "" : "\n"));
}

void Screen::show_replay(const RecoveryProgress& progress) {
    if (is_progress_due()) {
        show_progress(fmt::format("reading WAL: at {}, after {}", progress.reach.end,
                                  format_size(progress.reach.end - progress.start)));
    }
}

void Screen::show_scan(const std::string& table, std::uint64_t done, std::uint64_t total) {
    if (is_progress_due()) {
        show_progress(
            fmt::format("reading {}: {} of {}", table, format_size(done), format_size(total)));
    }
}

}  // namespace walkit
