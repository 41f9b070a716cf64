#include "libwal/load/write/staged_fork.h"

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "heapfile/page/checksum.h"

namespace walkit {
namespace {

std::string temporary_twin(const std::string& path) {
    return join_path(parent_path(path), fmt::format("{}{}", staged_file_prefix, base_name(path)));
}

}  // namespace

StagedFork::StagedFork(const DataDirectory& directory, const Locator& locator, Fork fork)
    : directory_(directory),
      locator_(locator),
      fork_(fork),
      target_(directory, locator, fork, Access::read_write),
      old_block_count_(target_.block_count()),
      staged_origin_(old_block_count_ / blocks_per_segment * blocks_per_segment),
      staged_(directory.fs(), temporary_twin(target_.path()), false, Access::read_write) {
    target_.close();
}

StagedFork::~StagedFork() {
    try {
        staged_.remove();
    } catch (const Error&) {
        // The server removes them when it starts, and so does the next load.
    }
}

std::string StagedFork::staged_path(std::uint32_t segment) const {
    return segment == 0 ? staged_.path() : fmt::format("{}.{}", staged_.path(), segment);
}

PageBuffer StagedFork::read_old(BlockNumber block) {
    PageBuffer buffer;
    if (raw(block) < old_block_count_) {
        target_.read(block, buffer.page());
        target_.close();
    }
    if (const auto fault =
            find_page_fault(buffer.page(), block, directory_.control().has_checksums)) {
        throw DataError(R"("{}", block {}: {})", target_.path(), block, *fault);
    }
    return buffer;
}

std::vector<BlockNumber> StagedFork::replaced_blocks() const {
    std::vector<BlockNumber> blocks;
    for (const auto& [block, page] : replaced_) {
        blocks.push_back(block);
    }
    return blocks;
}

void StagedFork::write(BlockNumber first, MutableBytes pages) {
    for (; !pages.empty() && raw(first) < old_block_count_; first = first + 1) {
        const std::scoped_lock lock(mutex_);
        replaced_[first].page().copy_from(PageView(pages.data()));
        pages = pages.subspan(page_size);
    }
    if (directory_.control().has_checksums) {
        for (std::uint32_t index = 0; index < pages.size() / page_size; ++index) {
            set_checksum(Page(&pages[index * page_size]), first + index);
        }
    }
    staged_.write_pages(BlockNumber{raw(first) - staged_origin_}, pages);
    staged_.close();
}

void StagedFork::sync() {
    staged_.sync_contents();
    staged_.close();
}

void StagedFork::copy_into_first_file(std::uint32_t end) {
    constexpr std::uint32_t step = 128;
    ByteVector buffer(step * page_size);
    for (std::uint32_t block = old_block_count_; block < end; block += step) {
        const MutableBytes pages =
            MutableBytes(buffer).first(std::min(step, end - block) * page_size);
        staged_.read_pages(BlockNumber{block - staged_origin_}, pages);
        target_.write_pages(BlockNumber{block}, pages);
    }
}

// File by file from the first: the server never looks past one that is short.
void StagedFork::install() {
    FileSystem& fs = directory_.fs();
    for (const auto& [block, buffer] : replaced_) {
        target_.write(block, buffer.page());
    }
    const std::uint64_t staged_blocks = staged_.block_count();
    const bool joins_old_file = staged_origin_ < old_block_count_;
    if (joins_old_file) {
        copy_into_first_file(staged_origin_ + static_cast<std::uint32_t>(std::min<std::uint64_t>(
                                                  staged_blocks, blocks_per_segment)));
    }
    if (!replaced_.empty() || (joins_old_file && staged_blocks > 0)) {
        target_.sync_contents();
    }
    target_.close();
    staged_.close();
    for (std::uint32_t segment = joins_old_file ? 1 : 0;
         std::uint64_t{segment} * blocks_per_segment < staged_blocks; ++segment) {
        const std::string path = directory_.relation_path(
            locator_, fork_, staged_origin_ / blocks_per_segment + segment);
        if (segment > 0) {
            fs.sync_directory(parent_path(path));
        }
        // A rename that replaces a file, even an empty one, makes ext4 start writing at once.
        fs.remove(path);
        fs.rename(staged_path(segment), path);
    }
}

// Removes what a killed load left. With the server stopped, no temporary table is alive.
void Staging::enter_folder(const std::string& folder) {
    if (!folders_.insert(folder).second) {
        return;
    }
    for (const DirectoryEntry& entry : directory_.fs().list(folder)) {
        if (entry.name.starts_with(staged_file_prefix)) {
            directory_.fs().remove(join_path(folder, entry.name));
        }
    }
}

std::string Staging::temporary_path(Oid tablespace, Oid database) {
    const std::scoped_lock lock(mutex_);
    const std::string path = directory_.relation_path({tablespace, database, Oid{1}});
    enter_folder(parent_path(path));
    return temporary_twin(path);
}

StagedFork& Staging::new_fork(const Locator& locator, Fork which) {
    const std::scoped_lock lock(mutex_);
    enter_folder(parent_path(directory_.relation_path(locator)));
    return forks_.try_emplace({locator, which}, directory_, locator, which).first->second;
}

StagedFork& Staging::fork(const Locator& locator, Fork which) {
    StagedFork& found = new_fork(locator, which);
    if (which == Fork::main && found.old_block_count() == 0 &&
        !directory_.fs().exists(found.target_.path())) {
        throw DataError(R"(the file "{}" is missing)", found.target_.path());
    }
    return found;
}

void Staging::for_each_fork(WorkerPool& pool, void (StagedFork::*step)()) {
    std::vector<StagedFork*> all;
    all.reserve(forks_.size());
    for (auto& [key, staged] : forks_) {
        all.push_back(&staged);
    }
    pool.run_waiting(all.size(), [&](std::size_t task) { (all[task]->*step)(); });
}

void Staging::sync(WorkerPool& pool) {
    for_each_fork(pool, &StagedFork::sync);
}

void Staging::install(WorkerPool& pool) {
    for_each_fork(pool, &StagedFork::install);
    for (const std::string& folder : folders_) {
        directory_.fs().sync_directory(folder);
    }
}

}  // namespace walkit
