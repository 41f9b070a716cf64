#include "tests/crash/faulty_file_system.h"

#include <cerrno>
#include <cstdlib>

#include "heapfile/base/error.h"
#include "heapfile/io/console.h"
#include "heapfile/io/files.h"

namespace walkit {

class FaultyFileSystem::FaultyFile final : public File {
public:
    FaultyFile(FaultyFileSystem& fs, std::unique_ptr<File> file, UnsyncedChanges::Inode inode)
        : fs_(&fs), file_(std::move(file)), inode_(inode) {}

    const std::string& path() const override { return file_->path(); }
    std::uint64_t size() const override { return file_->size(); }
    std::size_t read_pieces(std::uint64_t offset,
                            std::span<const MutableBytes> pieces) const override {
        return file_->read_pieces(offset, pieces);
    }
    std::size_t read_next(MutableBytes out) override { return file_->read_next(out); }
    void will_read(std::uint64_t /*offset*/, std::uint64_t /*length*/) const override {}
    void will_sync(std::uint64_t /*offset*/, std::uint64_t /*length*/) override {}

    void write_pieces(std::uint64_t offset, std::span<const Bytes> pieces) override {
        const std::scoped_lock lock(fs_->mutex_);
        std::uint64_t length = 0;
        for (const Bytes piece : pieces) {
            length += piece.size();
        }
        will_change(offset, length);
        fs_->step("write", path(), Space::needed, [&] { write_start(offset, pieces); });
        file_->write_pieces(offset, pieces);
    }

    void resize(std::uint64_t new_size) override {
        const std::scoped_lock lock(fs_->mutex_);
        fs_->step("resize", path(), Space::not_needed);
        will_change(new_size, std::max(new_size, size()) - new_size);
        file_->resize(new_size);
    }

    void sync() override {
        const std::scoped_lock lock(fs_->mutex_);
        if (fs_->syncs_) {
            fs_->step("sync", path(), Space::not_needed);
            // A file that was opened only to be synced is not followed yet.
            const bool is_new = inode_ == 0 && fs_->is_tracking();
            fs_->unsynced_.file_synced(is_new ? fs_->unsynced_.follow(path()) : inode_);
        }
    }

private:
    void will_change(std::uint64_t offset, std::uint64_t length) {
        if (fs_->is_tracking()) {
            fs_->unsynced_.will_change(inode_, offset, length);
        }
    }

    /// The kernel copies a write one memory page at a time, and may stop between any two.
    void write_start(std::uint64_t offset, std::span<const Bytes> pieces) {
        constexpr std::uint64_t memory_page = 4096;
        ByteVector whole;
        for (const Bytes piece : pieces) {
            append(whole, piece);
        }
        const std::uint64_t end = offset + fs_->random_() % (whole.size() + 1);
        whole.resize(std::max(offset, end - end % memory_page) - offset);
        file_->write(offset, whole);
    }

    FaultyFileSystem* fs_;
    std::unique_ptr<File> file_;
    UnsyncedChanges::Inode inode_;
};

FaultyFileSystem::FaultyFileSystem(Fault fault, std::uint64_t step, std::uint64_t seed,
                                   std::string stash)
    : fault_(fault), fault_step_(step), random_(seed), unsynced_(*disk_, std::move(stash)) {
    disk_->disable_sync();
}

void FaultyFileSystem::step(std::string_view action, const std::string& path, Space space,
                            const std::function<void()>& part_of_step) {
    ++steps_;
    journal_ += fmt::format("{} {}\n", action, path);
    const bool is_due = fault_ == Fault::full ? steps_ >= fault_step_ && space == Space::needed
                                              : steps_ == fault_step_;
    if (fault_ == Fault::none || !is_due) {
        return;
    }
    if (steps_ == fault_step_) {
        part_of_step();
    }
    if (fault_ == Fault::error || fault_ == Fault::full) {
        throw IoError(action, path, fault_ == Fault::full ? ENOSPC : EIO);
    }
    if (fault_ == Fault::power) {
        unsynced_.cut_power(random_);
    }
    write_stderr(fmt::format("stopped at step {}: {} {}\n", steps_, action, path));
    std::_Exit(stopped_by_fault);
}

std::string FaultyFileSystem::finish() {
    if (fault_ == Fault::power) {
        unsynced_.cut_power(random_);
    }
    return journal_;
}

std::unique_ptr<File> FaultyFileSystem::try_open(const std::string& path, OpenMode mode) {
    const std::scoped_lock lock(mutex_);
    const std::optional<FileStatus> found = disk_->status(path, Links::follow);
    if (!found && mode != OpenMode::read && mode != OpenMode::update &&
        disk_->exists(parent_path(path))) {
        step("create", path, Space::needed);
        if (is_tracking()) {
            unsynced_.will_create(path);
        }
    }
    std::unique_ptr<File> file =
        disk_->try_open(path, mode == OpenMode::overwrite ? OpenMode::create : mode);
    if (!file) {
        return nullptr;
    }
    // Files that are only read may lie on another file system than the stash.
    const bool is_followed = is_tracking() && mode != OpenMode::read;
    const UnsyncedChanges::Inode inode = is_followed ? unsynced_.follow(path) : 0;
    if (mode == OpenMode::overwrite && found && found->size > 0) {
        step("empty", path, Space::not_needed);
        if (is_followed) {
            unsynced_.will_change(inode, 0, found->size);
        }
        file->resize(0);
    }
    return std::make_unique<FaultyFile>(*this, std::move(file), inode);
}

bool FaultyFileSystem::make_directory(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (!disk_->status(path, Links::keep)) {
        step("create the directory", path, Space::needed);
        if (is_tracking()) {
            unsynced_.will_create(path);
        }
    }
    return disk_->make_directory(path);
}

void FaultyFileSystem::make_link(const std::string& target, const std::string& path) {
    const std::scoped_lock lock(mutex_);
    step("create the link", path, Space::needed);
    if (is_tracking()) {
        unsynced_.will_create(path);
    }
    disk_->make_link(target, path);
}

bool FaultyFileSystem::remove(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (disk_->status(path, Links::keep)) {
        step("remove", path, Space::not_needed);
        if (is_tracking()) {
            unsynced_.will_remove(path);
        }
    }
    return disk_->remove(path);
}

void FaultyFileSystem::rename(const std::string& from, const std::string& to) {
    const std::scoped_lock lock(mutex_);
    step("rename", from, Space::not_needed);
    if (is_tracking()) {
        unsynced_.will_rename(from, to);
    }
    disk_->rename(from, to);
}

void FaultyFileSystem::sync_directory(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    if (syncs_) {
        if (!disk_->exists(path)) {
            throw IoError("open", path, ENOENT);
        }
        step("sync the directory", path, Space::not_needed);
        unsynced_.directory_synced(path);
    }
}

}  // namespace walkit
