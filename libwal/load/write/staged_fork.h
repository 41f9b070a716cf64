// A fork's new content, kept aside until the load commits.
#pragma once

#include <map>

#include "heapfile/cluster/fork_file.h"

namespace walkit {

/// New pages go to files named like those of a temporary table, which the server removes when it
/// starts. The few old pages that change are held in memory.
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
    /// Makes the new pages durable where they are.
    void sync() { staged_.sync(); }
    /// Durably puts everything in place. Until that is done, the fork may be in any state.
    void install();

private:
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

}  // namespace walkit
