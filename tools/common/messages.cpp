#include "tools/common/messages.h"

#include <utility>

#include "heapfile/base/text_buffer.h"
#include "heapfile/io/console.h"

namespace walkit {

void tell(std::string_view program, std::string_view message) {
    write_stderr(fmt::format("{}: {}\n", program, printable(message)));
}

ProgressLine::ProgressLine(First first) : is_on_terminal_(stderr_is_terminal()) {
    if (first == First::after_a_while) {
        last_due_ = Clock::now();
    }
}

bool ProgressLine::is_due() {
    const std::chrono::milliseconds interval{is_on_terminal_ ? 200 : 5000};
    const std::scoped_lock lock(mutex_);
    if (last_due_ && Clock::now() - *last_due_ < interval) {
        return false;
    }
    last_due_ = Clock::now();
    return true;
}

void ProgressLine::erase() {
    if (std::exchange(is_shown_, false)) {
        write_stderr("\r\x1B[K");
    }
}

void ProgressLine::show(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    erase();
    is_shown_ = is_on_terminal_;
    write_stderr(printable(text) + (is_on_terminal_ ? "" : "\n"));
}

void ProgressLine::clear() {
    const std::scoped_lock lock(mutex_);
    erase();
}

void ProgressLine::say(std::string_view program, std::string_view text) {
    const std::scoped_lock lock(mutex_);
    erase();
    tell(program, text);
}

}  // namespace walkit
