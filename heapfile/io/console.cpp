#include "heapfile/io/console.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

bool write_all(int descriptor, std::string_view text) {
    while (!text.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(::write(descriptor, text.data(), text.size()));
        if (count < 0) {
            return false;
        }
        text.remove_prefix(count);
    }
    return true;
}

}  // namespace

void write_stdout(std::string_view text) {
    // A pipe's usual 64 kB would make bulk output wait for its reader many times a write.
    constexpr int roomy_pipe_size = 1 << 20;
    if (text.size() > roomy_pipe_size / 16) {
        [[maybe_unused]] static const int hint =
            ::fcntl(STDOUT_FILENO, F_SETPIPE_SZ, roomy_pipe_size);
    }
    if (write_all(STDOUT_FILENO, text)) {
        return;
    }
    const int error_number = errno;
    if (error_number == EPIPE) {  // Whoever started us had the signal ignored.
        std::signal(SIGPIPE, SIG_DFL);
        std::raise(SIGPIPE);
    }
    throw IoError("write", "standard output", error_number);
}

void write_stderr(std::string_view text) {
    write_all(STDERR_FILENO, text);
}

bool stdin_is_terminal() {
    return ::isatty(STDIN_FILENO) != 0;
}

bool stdout_is_terminal() {
    return ::isatty(STDOUT_FILENO) != 0;
}

bool stderr_is_terminal() {
    return ::isatty(STDERR_FILENO) != 0;
}

}  // namespace walkit
