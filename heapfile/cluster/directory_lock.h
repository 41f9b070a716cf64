// postmaster.pid: who is using a data directory, and keeping everyone else out of it.
#pragma once

#include "heapfile/io/file_system.h"
#include "heapfile/io/process_lock.h"

namespace walkit {

/// "a server (process 123) is running in "DIR"", or the like; nothing if no server or walkit run
/// is. A lock file that a dead process left, or that was copied from a live cluster, is ignored.
std::optional<std::string> describe_directory_user(FileSystem& fs, const std::string& root);

/// While it lives, neither a server nor another walkit run can start in the directory.
class DirectoryLock {
public:
    /// Throws Error if the directory is in use, or shares its files with a copy that no lock here
    /// would cover.
    DirectoryLock(FileSystem& fs, const std::string& root);
    DirectoryLock(const DirectoryLock&) = delete;
    DirectoryLock& operator=(const DirectoryLock&) = delete;
    ~DirectoryLock();

private:
    FileSystem* fs_;
    std::string path_;
    ProcessLock process_lock_;
};

}  // namespace walkit
