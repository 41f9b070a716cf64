// Runs exclude each other by a kernel lock on the directory. They exclude servers by a lock file
// like a single-user server's, which the server itself removes once its writer is dead.
#include "heapfile/cluster/directory_lock.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/error.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/cluster/shared_files.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

constexpr std::string_view lock_file_name = "postmaster.pid";
/// Stands where a server names its socket directory.
constexpr std::string_view walkit_mark = "walkit";

struct LockFile {
    int process = 0;  ///< 0 if unreadable.
    bool is_walkit = false;
    std::optional<int> memory_segment;
};

std::optional<int> leading_number(std::string_view text) {
    int number = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) {
        return std::nullopt;
    }
    return number;
}

std::optional<LockFile> read_lock_file(FileSystem& fs, const std::string& root) {
    const auto bytes = try_read_file(fs, join_path(root, lock_file_name), 1 << 16);
    if (!bytes) {
        return std::nullopt;
    }
    std::array<std::string_view, 7> lines;
    std::string_view text = as_text(*bytes);
    for (std::string_view& line : lines) {
        line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(text.size(), line.size() + 1));
    }
    // A minus sign marks a single-user server. The last line is "key id".
    const std::string_view process = lines[0].substr(lines[0].starts_with('-') ? 1 : 0);
    return LockFile{std::max(0, leading_number(process).value_or(0)), lines[4] == walkit_mark,
                    leading_number(lines[6].substr(lines[6].rfind(' ') + 1))};
}

std::optional<std::string> describe_server(const LockFile& lock, const std::string& root) {
    if (lock.process == 0) {
        return fmt::format(R"("{}" names no process, so a server may be starting; if none is, )"
                           "remove that file",
                           join_path(root, lock_file_name));
    }
    if (lock.process != own_process_id() && process_may_work_in(lock.process, root)) {
        return fmt::format(R"(a server (process {}) is running in "{}"; stop it first)",
                           lock.process, root);
    }
    if (lock.memory_segment && server_memory_in_use(*lock.memory_segment, root)) {
        return fmt::format(R"(processes of a server are still running in "{}"; stop them first)",
                           root);
    }
    return std::nullopt;
}

std::string describe_other_run(const std::optional<LockFile>& lock, const std::string& root) {
    const bool is_named = lock && lock->is_walkit;
    return fmt::format(R"(another walkit run{} is using "{}")",
                       is_named ? fmt::format(" (process {})", lock->process) : "", root);
}

}  // namespace

std::optional<std::string> describe_directory_user(FileSystem& fs, const std::string& root) {
    const std::optional<LockFile> lock = read_lock_file(fs, root);
    if (!lock) {
        return std::nullopt;
    }
    if (!lock->is_walkit) {
        return describe_server(*lock, root);
    }
    if (ProcessLock(root).is_held()) {
        return std::nullopt;
    }
    return describe_other_run(lock, root);
}

DirectoryLock::DirectoryLock(FileSystem& fs, const std::string& root)
    : fs_(&fs), path_(join_path(root, lock_file_name)), process_lock_(root) {
    require_no_hard_linked_copy(fs, root);
    const std::optional<LockFile> found = read_lock_file(fs, root);
    if (!process_lock_.is_held()) {
        throw Error("{}", describe_other_run(found, root));
    }
    if (found) {
        if (const auto server = found->is_walkit ? std::nullopt : describe_server(*found, root)) {
            throw Error("{}", *server);
        }
        fs.remove(path_);
    }
    process_lock_.show_to_owner();

    // It appears whole or not at all: an empty one would keep the server from starting.
    const std::string staged = path_ + ".new";
    fs.remove(staged);
    bool is_ours = false;
    try {
        write_file(fs, staged,
                   as_bytes(fmt::format("-{}\n.\n{}\n0\n{}\n", own_process_id(),
                                        to_unix_seconds(current_time()), walkit_mark)));
        is_ours = link_if_absent(staged, path_);
    } catch (const IoError&) {
        fs.remove(staged);
        throw;
    }
    fs.remove(staged);
    if (!is_ours) {
        throw Error(R"(a server has just started in "{}"; stop it first)", root);
    }
}

DirectoryLock::~DirectoryLock() {
    try {
        fs_->remove(path_);
    } catch (const Error&) {
        // The file blocks nobody once this process has ended.
    }
}

}  // namespace walkit
