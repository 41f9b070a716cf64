// A file system that goes wrong at a chosen step. Each write, resize, sync, creation, removal and
// rename is one step. Syncs are only simulated, so that tests do not wait for a disk.
#pragma once

#include <mutex>

#include "tests/crash/unsynced_changes.h"

namespace walkit {

enum class Fault {
    none,
    kill,   ///< The process ends, perhaps halfway through a write. What it wrote stays.
    power,  ///< The same, and what was not synced may be lost or torn.
    error,  ///< That one step fails with EIO.
    full,   ///< From that step on, whatever needs space fails with ENOSPC.
};

/// The exit status of a process that `kill` or `power` ended.
inline constexpr int stopped_by_fault = 86;

class FaultyFileSystem final : public FileSystem {
public:
    /// Steps count from 1.
    FaultyFileSystem(Fault fault, std::uint64_t step, std::uint64_t seed, std::string stash);

    /// Call when the work is over: a power cut whose step never came happens now. Returns the
    /// steps taken, one a line.
    std::string finish();

    std::unique_ptr<File> try_open(const std::string& path, OpenMode mode) override;
    std::optional<FileStatus> status(const std::string& path, Links links) override {
        return disk_->status(path, links);
    }
    std::vector<DirectoryEntry> list(const std::string& directory) override {
        return disk_->list(directory);
    }
    std::string read_link(const std::string& path) override { return disk_->read_link(path); }
    std::string real_path(const std::string& path) override { return disk_->real_path(path); }
    bool make_directory(const std::string& path) override;
    void make_link(const std::string& target, const std::string& path) override;
    void copy_ownership(const std::string& model, const std::string& path) override {
        disk_->copy_ownership(model, path);
    }
    bool remove(const std::string& path) override;
    void rename(const std::string& from, const std::string& to) override;
    void sync_directory(const std::string& path) override;
    void disable_sync() override { syncs_ = false; }
    bool syncs() const override { return syncs_; }

private:
    class FaultyFile;
    enum class Space { needed, not_needed };

    /// Counts a step. If the fault is due, runs `part_of_step` and then throws or ends the process.
    void step(
        std::string_view action, const std::string& path, Space space,
        const std::function<void()>& part_of_step = [] {});
    bool is_tracking() const { return fault_ == Fault::power; }

    std::unique_ptr<FileSystem> disk_ = local_file_system();
    Fault fault_;
    std::uint64_t fault_step_;
    std::mt19937_64 random_;
    /// Held throughout each step, so that nothing happens after the fault.
    std::mutex mutex_;
    UnsyncedChanges unsynced_;
    std::uint64_t steps_ = 0;
    std::string journal_;
    bool syncs_ = true;
};

}  // namespace walkit
