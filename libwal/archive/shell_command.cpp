#include "libwal/archive/shell_command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "libwal/archive/file_name.h"

namespace walkit {
namespace {

/// Writes `text` so that the shell reads it as it is, within the given kind of quotes or none.
std::string shell_text(std::string_view text, char quote) {
    constexpr std::string_view harmless =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789/._-";
    if (text.find_first_not_of(harmless) == std::string_view::npos) {
        return std::string(text);
    }
    std::string quoted = "'";
    for (const char character : text) {
        quoted += character == '\'' ? std::string("'\\''") : std::string(1, character);
    }
    quoted += '\'';
    return quote == 0 ? quoted : quote + quoted + quote;
}

/// Not a pipe, which a process that the command leaves running would keep open.
class OutputSink {
public:
    explicit OutputSink(ShellOutput output)
        : descriptor_(output == ShellOutput::keep ? ::memfd_create("output", MFD_CLOEXEC)
                                                  : ::open("/dev/null", O_RDWR | O_CLOEXEC)) {
        if (descriptor_ < 0) {
            throw IoError("take the output of", "/bin/sh", errno);
        }
    }
    OutputSink(const OutputSink&) = delete;
    OutputSink& operator=(const OutputSink&) = delete;
    ~OutputSink() { ::close(descriptor_); }

    int descriptor() const { return descriptor_; }

    std::string tail() const {
        constexpr off_t longest = 4096;
        const off_t from = std::max<off_t>(0, ::lseek(descriptor_, 0, SEEK_END) - longest);
        std::string text(longest, '\0');
        text.resize(std::max<ssize_t>(0, ::pread(descriptor_, text.data(), text.size(), from)));
        return text;
    }

private:
    int descriptor_;
};

}  // namespace

std::string expand_command(std::string_view command, std::string_view name, std::string_view path) {
    std::string line;
    char quote = 0;
    bool escaped = false;
    for (std::size_t at = 0; at < command.size(); ++at) {
        const char character = command[at];
        if (character != '%') {
            line += character;
            if (!escaped && (character == '\'' || character == '"') &&
                (quote == 0 || quote == character)) {
                quote = quote == 0 ? character : '\0';
            }
            escaped = !escaped && character == '\\' && quote != '\'';
            continue;
        }
        escaped = false;
        const std::string_view placeholder = command.substr(at++, 2);
        if (placeholder == "%f") {
            line += name;
        } else if (placeholder == "%p") {
            line += shell_text(path, quote);
        } else if (placeholder == "%r") {
            line.append(segment_name_length, '0');
        } else if (placeholder == "%%") {
            line += '%';
        } else {
            throw UsageError("the restore command has the unknown placeholder \"{}\"", placeholder);
        }
    }
    return line;
}

std::string_view ShellResult::last_line() const {
    const std::string_view text = trim(output);
    return trim(text.substr(text.rfind('\n') + 1));
}

std::string ShellResult::describe() const {
    const std::string ending =
        signal != 0 ? fmt::format("signal {}", signal) : fmt::format("status {}", status);
    return last_line().empty() ? ending : fmt::format("{} ({})", ending, last_line());
}

ShellResult run_shell(std::string line, ShellOutput output) {
    const OutputSink sink(output);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, sink.descriptor(), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, sink.descriptor(), STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    std::string shell = "/bin/sh";
    std::string flag = "-c";
    const std::array<char*, 4> arguments{shell.data(), flag.data(), line.data(), nullptr};
    pid_t child = 0;
    const int failure =
        posix_spawn(&child, shell.c_str(), &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) {
        throw IoError("run", shell, failure);
    }
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) {
            throw IoError("wait for", shell, errno);
        }
    }
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
            sink.tail()};
}

}  // namespace walkit
