#include "tests/crash/unsynced_changes.h"

#include <sys/stat.h>

#include <cerrno>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"
#include "heapfile/io/process_lock.h"

namespace walkit {
namespace {

constexpr std::uint64_t disk_block = 4096;

}  // namespace

UnsyncedChanges::UnsyncedChanges(FileSystem& disk, std::string stash)
    : disk_(&disk), stash_(std::move(stash)) {}

std::string UnsyncedChanges::stashed(Inode inode) const {
    return join_path(stash_, std::to_string(inode));
}

std::string UnsyncedChanges::resolved(const std::string& path) const {
    return join_path(disk_->real_path(parent_path(path)), base_name(path));
}

UnsyncedChanges::Inode UnsyncedChanges::follow(const std::string& path) {
    struct stat facts {};
    if (::stat(path.c_str(), &facts) != 0) {
        throw IoError("examine", path, errno);
    }
    link_if_absent(disk_->real_path(path), stashed(facts.st_ino));
    return facts.st_ino;
}

void UnsyncedChanges::will_change(Inode inode, std::uint64_t offset, std::uint64_t length) {
    const std::unique_ptr<File> file = disk_->open(stashed(inode), OpenMode::read);
    FileChanges& changes =
        files_.try_emplace(inode, FileChanges{++sequence_, file->size()}).first->second;
    for (std::uint64_t at = offset - offset % disk_block; at < offset + length; at += disk_block) {
        const auto [block, is_new] = changes.old_blocks.try_emplace(at);
        if (is_new && at < changes.synced_size) {
            block->second.resize(std::min(disk_block, changes.synced_size - at));
            file->read(at, block->second);
        }
    }
}

std::function<void()> UnsyncedChanges::restorer(const std::string& path) {
    const std::optional<FileStatus> status = disk_->status(path, Links::keep);
    if (!status) {
        return [] {};
    }
    if (status->kind == FileKind::directory) {
        return [this, path] { disk_->make_directory(path); };
    }
    if (status->kind == FileKind::link) {
        return [this, path, target = disk_->read_link(path)] { disk_->make_link(target, path); };
    }
    return [path, kept = stashed(follow(path))] { link_if_absent(kept, path); };
}

void UnsyncedChanges::will_create(const std::string& path) {
    const std::string real = resolved(path);
    names_.push_back({parent_path(real), [this, real] { remove_tree(*disk_, real); }});
}

void UnsyncedChanges::will_remove(const std::string& path) {
    const std::string real = resolved(path);
    // What happened inside a directory cannot be lost once its removal is kept.
    for (NameChange& change : names_) {
        if (change.directory == real) {
            change.directory = parent_path(real);
        }
    }
    names_.push_back({parent_path(real), restorer(real)});
}

void UnsyncedChanges::will_rename(const std::string& from, const std::string& to) {
    const std::string real_to = resolved(to);
    names_.push_back({parent_path(real_to),
                      [this, real_from = resolved(from), real_to, restore = restorer(real_to)] {
                          disk_->rename(real_to, real_from);
                          restore();
                      }});
}

void UnsyncedChanges::directory_synced(const std::string& path) {
    const std::string real = disk_->real_path(path);
    std::erase_if(names_, [&](const NameChange& change) { return change.directory == real; });
}

void UnsyncedChanges::lose_writes(Inode inode, const FileChanges& changes,
                                  std::mt19937_64& random) {
    enum class Fate { kept, lost, torn };
    const auto fate = static_cast<Fate>(random() % 3);
    if (fate == Fate::kept) {
        return;
    }
    const std::unique_ptr<File> file = disk_->open(stashed(inode), OpenMode::update);
    const std::uint64_t written_size = file->size();
    const std::uint64_t size =
        fate == Fate::lost || random() % 2 == 0 ? changes.synced_size : written_size;
    for (const auto& [at, old] : changes.old_blocks) {
        // A truncation that is lost cannot have lost any data.
        if (at < size && (fate == Fate::lost || at >= written_size || random() % 2 == 0)) {
            ByteVector block = old;
            block.resize(disk_block);
            file->write(at, block);
        }
    }
    file->resize(size);
}

void UnsyncedChanges::cut_power(std::mt19937_64& random) {
    // Not in the order of inode numbers, which would give one seed another meaning in each run.
    std::map<std::uint64_t, Inode> in_order;
    for (const auto& [inode, changes] : files_) {
        in_order[changes.sequence] = inode;
    }
    for (const auto& [sequence, inode] : in_order) {
        lose_writes(inode, files_.at(inode), random);
    }
    std::map<std::string, std::size_t> to_undo;
    for (const NameChange& change : names_) {
        ++to_undo[change.directory];
    }
    for (auto& [directory, count] : to_undo) {
        count = random() % 2 == 0 ? count : random() % (count + 1);
    }
    for (; !names_.empty(); names_.pop_back()) {
        if (std::size_t& count = to_undo[names_.back().directory]; count > 0) {
            --count;
            try {
                names_.back().undo();
            } catch (const IoError& error) {
                if (error.error_number() != ENOENT) {
                    throw;
                }
                // The directory itself is gone, or the change had failed.
            }
        }
    }
}

}  // namespace walkit
