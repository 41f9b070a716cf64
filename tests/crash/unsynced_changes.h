// Remembers how to undo whatever has not been synced, so that a power cut can be staged on real
// files. Not for several threads at once.
#pragma once

#include <functional>
#include <map>
#include <random>

#include "heapfile/io/file_system.h"

namespace walkit {

class UnsyncedChanges {
public:
    using Inode = std::uint64_t;

    /// `stash` is an empty directory on the same file system. It gets a second name for each file
    /// that is touched, so that the file can be found again however it is renamed or removed.
    UnsyncedChanges(FileSystem& disk, std::string stash);

    /// Starts following a file that exists.
    Inode follow(const std::string& path);

    /// Call these before the change.
    void will_change(Inode inode, std::uint64_t offset, std::uint64_t length);
    void will_create(const std::string& path);
    void will_remove(const std::string& path);
    void will_rename(const std::string& from, const std::string& to);

    void file_synced(Inode inode) { files_.erase(inode); }
    void directory_synced(const std::string& path);

    /// Each file keeps all of its unsynced writes, none, or a random choice of 4 kB blocks. Each
    /// directory keeps its unsynced changes up to a random one.
    void cut_power(std::mt19937_64& random);

private:
    struct FileChanges {
        std::uint64_t sequence = 0;
        std::uint64_t synced_size = 0;
        /// What each changed block held; empty past the synced size.
        std::map<std::uint64_t, ByteVector> old_blocks;
    };
    struct NameChange {
        std::string directory;
        std::function<void()> undo;
    };

    std::string stashed(Inode inode) const;
    std::string resolved(const std::string& path) const;
    /// A function that brings back what is at `path` now, if anything is.
    std::function<void()> restorer(const std::string& path);
    void lose_writes(Inode inode, const FileChanges& changes, std::mt19937_64& random);

    FileSystem* disk_;
    std::string stash_;
    std::uint64_t sequence_ = 0;
    std::map<Inode, FileChanges> files_;
    std::vector<NameChange> names_;
};

}  // namespace walkit
