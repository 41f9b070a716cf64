// What the tools write to standard error.
#pragma once

#include <chrono>
#include <mutex>
#include <optional>
#include <string_view>

namespace walkit {

/// One line, which begins with the program's name and is safe for a terminal.
void tell(std::string_view program, std::string_view message);

/// On a terminal, one line is rewritten; anywhere else, a line is added every few seconds. Any
/// threads may use it at once.
class ProgressLine {
public:
    enum class First { at_once, after_a_while };

    explicit ProgressLine(First first = First::at_once);
    ProgressLine(const ProgressLine&) = delete;
    ProgressLine& operator=(const ProgressLine&) = delete;
    ~ProgressLine() { clear(); }

    /// True once in each interval, so that the text is made only when it will be shown.
    bool is_due();
    void show(std::string_view text);
    void clear();
    /// `tell`, without running into the progress.
    void say(std::string_view program, std::string_view text);

private:
    using Clock = std::chrono::steady_clock;

    void erase();

    std::mutex mutex_;
    bool is_on_terminal_;
    bool is_shown_ = false;
    std::optional<Clock::time_point> last_due_;
};

}  // namespace walkit
