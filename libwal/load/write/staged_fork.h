// The new content of forks, kept aside until the load commits.
#pragma once

#include <map>
#include <set>

#include "heapfile/base/worker_pool.h"
#include "heapfile/cluster/fork_file.h"

namespace walkit {

inline constexpr std::string_view staged_file_prefix = "t0_";

/// New pages go to files named like those of a temporary table, which the server removes when it
/// starts. The few old pages that change are held in memory. No file stays open between calls, so
/// a load may have any number of forks.
class StagedFork {
public:
    StagedFork(const DataDirectory& directory, const Locator& locator, Fork fork);
    StagedFork(const StagedFork&) = delete;
    StagedFork& operator=(const StagedFork&) = delete;
    ~StagedFork();

    const Locator& locator() const { return locator_; }
    std::uint32_t old_block_count() const { return old_block_count_; }
    /// The page as it was before the load, or zeros past the end. Throws DataError if damaged.
    PageBuffer read_old(BlockNumber block);
    std::vector<BlockNumber> replaced_blocks() const;

    /// Sets the checksums in place. Threads may write different blocks at once.
    void write(BlockNumber first, MutableBytes pages);

private:
    friend class Staging;

    void sync();
    /// The caller syncs the directory. Until then, the fork may be in any state.
    void install();
    std::string staged_path(std::uint32_t segment) const;
    void copy_into_first_file(std::uint32_t end);

    const DataDirectory& directory_;
    Locator locator_;
    Fork fork_;
    ForkFile target_;
    std::uint32_t old_block_count_;
    /// The start of the file that holds the first new page; block 0 of the staged files.
    std::uint32_t staged_origin_;
    ForkFile staged_;
    std::mutex mutex_;
    std::map<BlockNumber, PageBuffer> replaced_;
};

/// All the forks of one load. Threads may ask for forks at once.
class Staging {
public:
    explicit Staging(const DataDirectory& directory) : directory_(directory) {}

    /// Throws DataError if it is a main fork whose file is missing.
    StagedFork& fork(const Locator& locator, Fork which);
    /// One of a relation whose files the load makes.
    StagedFork& new_fork(const Locator& locator, Fork which);

    /// A name in a database's folder that no fork has, and that is cleared away like theirs.
    std::string temporary_path(Oid tablespace, Oid database);

    /// Makes the new pages durable where they are.
    void sync(WorkerPool& pool);
    /// Durably puts everything in place.
    void install(WorkerPool& pool);

private:
    void enter_folder(const std::string& folder);
    void for_each_fork(WorkerPool& pool, void (StagedFork::*step)());

    const DataDirectory& directory_;
    std::mutex mutex_;
    std::map<std::pair<Locator, Fork>, StagedFork> forks_;
    std::set<std::string> folders_;
};

}  // namespace walkit
