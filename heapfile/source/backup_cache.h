// A backup's files for reading at any position. Each is checked before its first byte is given
// out. One that does not lie on this machine just as it is gets a copy, in memory or in $TMPDIR.
#pragma once

#include <condition_variable>
#include <mutex>

#include "heapfile/io/spill_space.h"
#include "heapfile/source/backup.h"

namespace walkit {

struct BackupCacheLimits {
    std::uint64_t memory = 256 << 20;
    /// Of all copies, unless one file is larger. By default, the memory and half of what is free
    /// in $TMPDIR.
    std::optional<std::uint64_t> total;
    /// Lowers the total to what the largest relation needs, beside the memory. It does not apply to
    /// a sequential backup, where each fetch costs a pass.
    bool keeps_one_relation = false;
};

/// Every method may be called from several threads.
class BackupCache {
public:
    BackupCache(FileSystem& fs, const Backup& backup, std::size_t jobs, BackupCacheLimits limits);

    /// The first call passes over a sequential backup, and keeps what is likely to be wanted.
    const BackupTree& tree();
    /// `path` is a file of the tree. Throws DataError if it is missing or damaged.
    std::unique_ptr<File> open(const std::string& path, std::string shown_path);
    /// Each is a file, the first file of a fork, or a folder; "" is everything.
    void expect(std::span<const std::string> paths);

private:
    class Copy;
    class Fetch;
    class Reader;

    struct Slot {
        std::shared_ptr<const Copy> copy;
        std::optional<DataError> damage;
        bool is_checked = false;  ///< For a file that is read in place.
        bool is_being_fetched = false;
        std::uint64_t last_use = 0;

        bool is_settled() const { return copy || damage || is_checked; }
    };

    void read_tree();
    bool is_hinted(std::string_view path) const;
    void add_expected(const std::string& hint);
    BackupPaths plan_fetch(const std::string& path);
    void make_room(std::uint64_t size);
    void fetch(const BackupPaths& paths, std::unique_lock<std::mutex>& lock);
    void keep(Fetch& fetched);

    FileSystem* fs_;
    const Backup* backup_;
    std::size_t jobs_;
    std::shared_ptr<SpillSpace> space_;
    BackupCacheLimits limits_;
    std::uint64_t capacity_;

    std::mutex mutex_;
    std::condition_variable fetched_;
    bool has_tree_ = false;
    BackupTree tree_;
    BackupPaths early_hints_;  ///< From before there was a tree.
    BackupPaths expected_;     ///< Hinted at, and not yet fetched.
    std::map<std::string, Slot, std::less<>> slots_;
    std::uint64_t held_ = 0;
    std::uint64_t clock_ = 0;
    std::size_t fetches_under_way_ = 0;
    std::size_t surprises_ = 0;
};

}  // namespace walkit
