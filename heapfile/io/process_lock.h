// What the kernel knows about who is using a directory. None of it outlives a process, so it does
// not go through FileSystem.
#pragma once

#include <cstdint>
#include <string>

namespace walkit {

/// An advisory lock on a directory, which ends with its process.
class ProcessLock {
public:
    /// Does not wait: see is_held.
    explicit ProcessLock(const std::string& directory);
    ProcessLock(const ProcessLock&) = delete;
    ProcessLock& operator=(const ProcessLock&) = delete;
    ~ProcessLock();

    bool is_held() const { return is_held_; }

    /// Lets the directory's owner see, by sending signal 0, that this process lives, even if it
    /// runs as root: a server takes a lock file for stale when it may not signal its writer.
    void show_to_owner();

private:
    int descriptor_;
    bool is_held_ = false;
    std::int64_t saved_user_ = -1;
};

int own_process_id();
/// False only if the process is gone, or is known to have another working directory.
bool process_may_work_in(int process, const std::string& directory);
/// Whether a server of that directory made this System V segment, and some process still has it.
bool server_memory_in_use(int segment_id, const std::string& directory);

/// Gives a file a second name. False if that name is taken.
bool link_if_absent(const std::string& existing, const std::string& added);

}  // namespace walkit
