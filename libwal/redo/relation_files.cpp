#include "libwal/redo/relation_files.h"

#include <algorithm>
#include <utility>

#include "heapfile/base/resource_limits.h"
#include "heapfile/io/files.h"

namespace walkit {
namespace {

constexpr std::size_t wanted_open_forks = 64;

/// Their pages can change without an image in the WAL, so redo could not mend a torn one.
constexpr bool is_map(Fork fork) {
    return fork == Fork::free_space || fork == Fork::visibility;
}

}  // namespace

RelationFiles::RelationFiles(const DataDirectory& directory)
    : directory_(&directory),
      max_open_forks_(std::max<std::size_t>(
          affordable_open_files(wanted_open_forks * ForkFile::max_open_parts) /
              ForkFile::max_open_parts,
          1)) {}

RelationFiles::Lease::~Lease() {
    const std::scoped_lock lock(files_.mutex_);
    if (!entry_.counted_as_open) {
        entry_.file->close();
    }
}

RelationFiles::Relation& RelationFiles::revive(const Locator& locator) {
    Relation& relation = relations_[locator];
    if (relation.has_dropped_files) {  // The number is in use again.
        remove_files(locator);
        relation.has_dropped_files = false;
    }
    return relation;
}

void RelationFiles::require_directory(const Locator& locator) {
    const DatabaseKey key{locator.tablespace, locator.database};
    if (!present_directories_.contains(key)) {
        make_directories(directory_->fs(), directory_->database_path(key.first, key.second));
        present_directories_.insert(key);
    }
    unsynced_directories_.insert(key);
}

void RelationFiles::note(const Locator& locator, Fork fork) {
    const std::scoped_lock lock(mutex_);
    ForkEntry& entry = revive(locator).forks[raw(fork)];
    if (!entry.must_exist) {
        require_directory(locator);
        entry.must_exist = true;
    }
}

RelationFiles::Lease RelationFiles::use(const Locator& locator, Fork fork) {
    note(locator, fork);
    return inspect(locator, fork);
}

RelationFiles::Lease RelationFiles::inspect(const Locator& locator, Fork fork) {
    const std::scoped_lock lock(mutex_);
    ForkEntry& entry = revive(locator).forks[raw(fork)];
    if (!entry.counted_as_open) {
        if (open_forks_.size() >= max_open_forks_) {
            close_oldest();
        }
        open_forks_.emplace_back(locator, fork);
        entry.counted_as_open = true;
    }
    file_of(locator, fork, entry);
    return {*this, entry};
}

ForkFile& RelationFiles::file_of(const Locator& locator, Fork fork, ForkEntry& entry) const {
    if (!entry.file) {
        entry.file = std::make_unique<ForkFile>(
            *directory_, locator, fork, is_map(fork) ? Access::through_drafts : Access::read_write);
    }
    return *entry.file;
}

void RelationFiles::close_oldest() {
    const auto [locator, fork] = open_forks_.front();
    open_forks_.pop_front();
    if (const auto found = relations_.find(locator); found != relations_.end()) {
        ForkEntry& entry = found->second.forks[raw(fork)];
        entry.counted_as_open = false;
        if (entry.file) {
            entry.file->close();
        }
    }
}

void RelationFiles::close_all() {
    while (!open_forks_.empty()) {
        close_oldest();
    }
}

void RelationFiles::drop(const Locator& locator) {
    Relation& relation = relations_[locator];
    if (!relation.has_dropped_files) {
        relation = {.has_dropped_files = true};
        dropped_.push_back(locator);
        unsynced_directories_.emplace(locator.tablespace, locator.database);
    }
}

void RelationFiles::remove_files(const Locator& locator) const {
    for (const Fork fork : {Fork::main, Fork::free_space, Fork::visibility, Fork::init}) {
        ForkFile(*directory_, locator, fork, Access::read_write).remove();
    }
}

void RelationFiles::remove_dropped(WorkerPool& pool) {
    std::erase_if(dropped_, [&](const Locator& locator) {
        const auto found = relations_.find(locator);
        if (found == relations_.end() || !found->second.has_dropped_files) {
            return true;
        }
        relations_.erase(found);
        return false;
    });
    pool.run_waiting(dropped_.size(), [&](std::size_t index) { remove_files(dropped_[index]); });
    dropped_.clear();
}

void RelationFiles::settle(WorkerPool& pool) {
    remove_dropped(pool);
    std::vector<ForkEntry*> due;
    for (auto& [locator, relation] : relations_) {
        for (std::size_t number = 0; number < fork_count; ++number) {
            const auto fork = static_cast<Fork>(number);
            ForkEntry& entry = relation.forks[number];
            if ((entry.must_exist && !entry.known_to_exist) || (entry.file && is_map(fork))) {
                file_of(locator, fork, entry);
                due.push_back(&entry);
            }
        }
    }
    pool.run_waiting(due.size(), [&](std::size_t index) {
        ForkEntry& entry = *due[index];
        if (entry.must_exist && !std::exchange(entry.known_to_exist, true)) {
            entry.file->create();
        }
        entry.file->publish();
    });
}

void RelationFiles::sync(WorkerPool& pool) {
    settle(pool);
    std::vector<ForkFile*> files;
    for (auto& [locator, relation] : relations_) {
        for (const ForkEntry& entry : relation.forks) {
            if (entry.file) {
                files.push_back(entry.file.get());
                unsynced_directories_.emplace(locator.tablespace, locator.database);
            }
        }
    }
    pool.run_waiting(files.size(), [&](std::size_t index) {
        files[index]->sync_contents();
        files[index]->close();
    });
    for (const auto& [tablespace, database] : unsynced_directories_) {
        const std::string path = directory_->database_path(tablespace, database);
        if (directory_->fs().exists(path)) {
            directory_->fs().sync_directory(path);
        }
    }
    unsynced_directories_.clear();
}

std::vector<Locator> RelationFiles::relations_in(Oid database,
                                                 std::optional<Oid> tablespace) const {
    std::vector<Locator> found;
    for (const auto& [locator, relation] : relations_) {
        if (locator.database == database &&
            locator.tablespace == tablespace.value_or(locator.tablespace)) {
            found.push_back(locator);
        }
    }
    return found;
}

}  // namespace walkit
