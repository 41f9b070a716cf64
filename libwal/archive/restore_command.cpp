#include "libwal/archive/restore_command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "libwal/archive/segment_cache.h"
#include "libwal/archive/unpack.h"
#include "libwal/log/timeline.h"

namespace walkit {
namespace {

/// Shells use higher ones for a command that is missing, not executable or killed.
constexpr int highest_not_found_status = 125;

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

/// Returns the wait status. Standard output is for results, so the command's goes with its errors;
/// a command run ahead of need is expected to fail at the end of the archive, and is silenced.
int run_shell(std::string line, Need need) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (need == Need::soon) {
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    }
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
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
    return status;
}

class ScratchFolder {
public:
    ScratchFolder(FileSystem& fs, const std::string& parent) : fs_(&fs) {
        for (int attempt = 0; path_.empty() || !fs.make_directory(path_); ++attempt) {
            path_ = join_path(fs.real_path(parent), fmt::format("walkit-restore-{}", attempt));
        }
    }
    ScratchFolder(const ScratchFolder&) = delete;
    ScratchFolder& operator=(const ScratchFolder&) = delete;

    ~ScratchFolder() {
        try {
            remove_tree(*fs_, path_);
        } catch (const std::exception&) {
            // A leftover folder harms nothing, and a destructor has nobody to tell.
        }
    }

    const std::string& path() const { return path_; }

private:
    FileSystem* fs_;
    std::string path_;
};

class RestoreCommand final : public SegmentSource {
public:
    RestoreCommand(FileSystem& fs, std::string command, const LogFormat& format,
                   const std::string& scratch, std::size_t jobs)
        : fs_(&fs),
          command_(std::move(command)),
          format_(format),
          scratch_(fs, scratch),
          cache_([this](SegmentId id, Need need) { return load(id, need); }, format.segment_size,
                 jobs) {}

    const std::string& name() const override { return command_; }
    const LogFormat& format() const override { return format_; }
    SegmentPointer open(SegmentId id) override { return cache_.open(id); }
    void expect(std::span<const SegmentId> upcoming) override { cache_.expect(upcoming); }
    std::optional<std::vector<SegmentId>> list() override { return std::nullopt; }

    std::optional<std::string> history(TimelineId timeline) override {
        const std::lock_guard lock(history_mutex_);
        const WalFileName name{.plain = history_file_name(timeline), .is_history = true};
        const SegmentPointer stored = fetch(name.plain, Need::now);
        return stored ? std::optional(unpack_history(stored, name)) : std::nullopt;
    }

private:
    SegmentPointer load(SegmentId id, Need need) {
        const WalFileName name{.plain = format_.segment_name(id)};
        const SegmentPointer stored = fetch(name.plain, need);
        return stored ? unpack_segment(stored, name, format_.segment_size, *memory_) : nullptr;
    }

    SegmentPointer fetch(const std::string& name, Need need) {
        const std::string path = join_path(scratch_.path(), name);
        const std::string line = expand_command(command_, name, path);
        const int status = run_shell(line, need);
        std::shared_ptr<const File> file =
            status == 0 ? fs_->try_open(path, OpenMode::read) : nullptr;
        fs_->remove(path);  // The open file lives on, and no kill can leave it behind.
        if (WIFSIGNALED(status)) {
            throw Error("the restore command for {} was ended by signal {}: {}", name,
                        WTERMSIG(status), line);
        }
        if (WEXITSTATUS(status) > highest_not_found_status) {
            throw Error("the restore command for {} failed with status {}: {}", name,
                        WEXITSTATUS(status), line);
        }
        return file ? segment_in_file(std::move(file), {}, name, false) : nullptr;
    }

    FileSystem* fs_;
    std::string command_;
    LogFormat format_;
    ScratchFolder scratch_;
    std::mutex history_mutex_;
    std::shared_ptr<SegmentMemory> memory_ = std::make_shared<SegmentMemory>();
    SegmentCache cache_;  // Last, so that its threads stop first.
};

}  // namespace

std::unique_ptr<SegmentSource> open_restore_command(FileSystem& fs, const std::string& command,
                                                    const WantedWal& wanted, std::size_t jobs) {
    if (expand_command(command, "", "a") == expand_command(command, "", "b")) {
        throw UsageError("the restore command must say where the file goes, with %p");
    }
    if (!wanted.format) {
        throw UsageError("the restore command needs a data directory, which names the files");
    }
    const char* const scratch = std::getenv("TMPDIR");
    return std::make_unique<RestoreCommand>(fs, command, *wanted.format,
                                            scratch != nullptr ? scratch : "/tmp", jobs);
}

}  // namespace walkit
