// FileSystem on the operating system's calls.
#include <dirent.h>
#include <fcntl.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "heapfile/base/error.h"
#include "heapfile/io/file_system.h"
#include "heapfile/io/files.h"
#include "heapfile/io/private_files.h"
#include "heapfile/io/spill_space.h"

namespace walkit {
namespace {

void check_call(long result, std::string_view action, std::string_view path) {
    if (result < 0) {
        throw IoError(action, path, errno);
    }
}

bool means_absent(int error_number) {
    return error_number == ENOENT || error_number == ENOTDIR;
}

FileKind kind_of(mode_t mode) {
    if (S_ISREG(mode)) {
        return FileKind::regular;
    }
    if (S_ISDIR(mode)) {
        return FileKind::directory;
    }
    return S_ISLNK(mode) ? FileKind::link : FileKind::other;
}

/// While one lives, what its thread makes is private. It is no parameter because the file systems
/// that wrap this one have no say in it.
class PrivateScope {
public:
    PrivateScope() { is_open = true; }
    PrivateScope(const PrivateScope&) = delete;
    PrivateScope& operator=(const PrivateScope&) = delete;
    ~PrivateScope() { is_open = false; }

    static inline thread_local bool is_open = false;
};

/// A cluster may let its group read. A folder that is open to others is no part of one.
mode_t group_access_in(const struct stat& parent) {
    return PrivateScope::is_open || (parent.st_mode & S_IRWXO) != 0 ? 0 : parent.st_mode & 0050;
}

class LocalFile final : public File {
public:
    LocalFile(int descriptor, std::string path, bool syncs)
        : descriptor_(descriptor), path_(std::move(path)), syncs_(syncs) {}
    ~LocalFile() override { ::close(descriptor_); }

    const std::string& path() const override { return path_; }

    std::uint64_t size() const override {
        struct stat facts {};
        check_call(::fstat(descriptor_, &facts), "examine", path_);
        return facts.st_size;
    }

    std::size_t read_pieces(std::uint64_t offset,
                            std::span<const MutableBytes> pieces) const override {
        return transfer(::preadv, "read", offset, pieces);
    }

    std::size_t read_next(MutableBytes out) override {
        const ssize_t count = TEMP_FAILURE_RETRY(::read(descriptor_, out.data(), out.size()));
        check_call(count, "read", path_);
        return count;
    }

    void write_pieces(std::uint64_t offset, std::span<const Bytes> pieces) override {
        std::size_t wanted = 0;
        for (const Bytes piece : pieces) {
            wanted += piece.size();
        }
        if (transfer(::pwritev, "write", offset, pieces) != wanted) {
            throw IoError("write", path_, ENOSPC);
        }
    }

    void resize(std::uint64_t size) override {
        check_call(::ftruncate(descriptor_, static_cast<off_t>(size)), "resize", path_);
    }

    void sync() override {
        if (syncs_) {
            check_call(::fsync(descriptor_), "sync", path_);
        }
    }

    void will_read(std::uint64_t offset, std::uint64_t length) const override {
        ::posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(length),
                        POSIX_FADV_WILLNEED);
    }

    void will_sync(std::uint64_t offset, std::uint64_t length) override {
        if (syncs_) {
            ::sync_file_range(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(length),
                              SYNC_FILE_RANGE_WRITE);
        }
    }

private:
    /// Repeats a vectored call until all pieces are done or it moves nothing.
    template <class Call, class Piece>
    std::size_t transfer(Call call, std::string_view action, std::uint64_t offset,
                         std::span<const Piece> pieces) const {
        std::size_t total = 0;
        std::size_t used = 0;  // Of the first piece.
        std::array<iovec, 256> vectors;
        while (true) {
            while (!pieces.empty() && used >= pieces.front().size()) {
                used -= pieces.front().size();
                pieces = pieces.subspan(1);
            }
            if (pieces.empty()) {
                return total;
            }
            const std::size_t count = std::min(pieces.size(), vectors.size());
            for (std::size_t index = 0; index < count; ++index) {
                const Piece piece = pieces[index].subspan(index == 0 ? used : 0);
                vectors[index] = {const_cast<Byte*>(piece.data()), piece.size()};
            }
            const ssize_t moved =
                TEMP_FAILURE_RETRY(call(descriptor_, vectors.data(), static_cast<int>(count),
                                        static_cast<off_t>(offset + total)));
            check_call(moved, action, path_);
            if (moved == 0) {
                return total;
            }
            total += moved;
            used += moved;
        }
    }

    int descriptor_;
    std::string path_;
    bool syncs_;
};

/// Makes `create(directory, name)` act as the owner of the directory, if this is root. What it
/// makes is then the owner's from the start, even if the process is killed right afterwards.
template <class Create>
int create_as_owner(const std::string& path, Create create) {
    const int directory = ::open(parent_path(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) {
        return -1;
    }
    struct stat facts {};
    const bool changes_user =
        ::geteuid() == 0 && ::fstat(directory, &facts) == 0 && facts.st_uid != 0;
    if (changes_user) {
        ::setfsuid(facts.st_uid);  // For this thread only.
    }
    const int result = create(directory, std::string(base_name(path)).c_str());
    const int error_number = errno;
    if (changes_user) {
        ::setfsuid(0);
    }
    ::close(directory);
    errno = error_number;
    return result;
}

class LocalFileSystem final : public FileSystem {
public:
    std::unique_ptr<File> try_open(const std::string& path, OpenMode mode) override {
        if (mode != OpenMode::create_new) {
            const int access = mode == OpenMode::read ? O_RDONLY : O_RDWR;
            auto file = open_existing(path, access | (mode == OpenMode::overwrite ? O_TRUNC : 0));
            if (file && PrivateScope::is_open && S_ISREG(examine(path).st_mode)) {
                check_call(::chmod(path.c_str(), 0600), "set the mode of", path);
            }
            if (file || mode == OpenMode::read || mode == OpenMode::update) {
                return file;
            }
        }
        const int descriptor = create_as_owner(path, [](int directory, const char* name) {
            return ::openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        });
        if (descriptor < 0 && errno == EEXIST && mode != OpenMode::create_new) {
            return open_existing(path, O_RDWR);  // Another thread was quicker.
        }
        auto file = wrap(descriptor, "create", path);
        if (file) {
            const struct stat parent = examine(parent_path(path));
            if (is_root_) {
                check_call(::fchown(descriptor, parent.st_uid, parent.st_gid), "set the owner of",
                           path);
            }
            check_call(::fchmod(descriptor, 0600 | (group_access_in(parent) & 0040)),
                       "set the mode of", path);
        }
        return file;
    }

    std::optional<FileStatus> status(const std::string& path, Links links) override {
        struct stat facts {};
        const int result = ::fstatat(AT_FDCWD, path.c_str(), &facts,
                                     links == Links::keep ? AT_SYMLINK_NOFOLLOW : 0);
        if (result < 0 && means_absent(errno)) {
            return std::nullopt;
        }
        check_call(result, "examine", path);
        return FileStatus{kind_of(facts.st_mode), static_cast<std::uint64_t>(facts.st_size),
                          facts.st_mode & 07777, facts.st_nlink};
    }

    std::vector<DirectoryEntry> list(const std::string& directory) override {
        const std::unique_ptr<DIR, int (*)(DIR*)> stream(::opendir(directory.c_str()), ::closedir);
        // "" must not pass for a new directory: names joined to it lie in the current one.
        if (!stream && errno == ENOENT && !directory.empty()) {
            return {};
        }
        check_call(stream ? 0 : -1, "list", directory);
        std::vector<DirectoryEntry> entries;
        errno = 0;
        for (const dirent* entry = nullptr; (entry = ::readdir(stream.get())) != nullptr;
             errno = 0) {
            const std::string_view name = entry->d_name;
            if (name == "." || name == "..") {
                continue;
            }
            if (entry->d_type != DT_UNKNOWN) {
                entries.push_back({std::string(name), kind_of(DTTOIF(entry->d_type))});
            } else if (const auto facts = status(join_path(directory, name), Links::keep)) {
                entries.push_back({std::string(name), facts->kind});
            }
        }
        check_call(errno == 0 ? 0 : -1, "list", directory);
        std::sort(entries.begin(), entries.end(),
                  [](const auto& left, const auto& right) { return left.name < right.name; });
        return entries;
    }

    std::string read_link(const std::string& path) override {
        std::array<char, PATH_MAX> target{};
        const ssize_t length = ::readlink(path.c_str(), target.data(), target.size());
        check_call(length, "read the link", path);
        return {target.data(), static_cast<std::size_t>(length)};
    }

    std::string real_path(const std::string& path) override {
        std::array<char, PATH_MAX> resolved{};
        if (::realpath(path.c_str(), resolved.data()) != nullptr) {
            return resolved.data();
        }
        const int error_number = errno;
        const std::string parent = parent_path(path);
        if (!means_absent(error_number) || parent == path) {
            throw IoError("resolve", path, error_number);
        }
        std::string real_parent = real_path(parent);
        const std::string_view name = base_name(path);
        if (name == "..") {
            return parent_path(real_parent);
        }
        return name == "." ? real_parent : join_path(real_parent, name);
    }

    bool make_directory(const std::string& path) override {
        const int result = create_as_owner(
            path, [](int directory, const char* name) { return ::mkdirat(directory, name, 0700); });
        if (result < 0 && errno == EEXIST) {
            return false;
        }
        check_call(result, "create the directory", path);
        const struct stat parent = examine(parent_path(path));
        take_owner(path, parent);
        check_call(::chmod(path.c_str(), 0700 | group_access_in(parent)), "set the mode of", path);
        return true;
    }

    void make_link(const std::string& target, const std::string& path) override {
        check_call(::symlink(target.c_str(), path.c_str()), "create the link", path);
        take_owner(path, examine(parent_path(path)));
    }

    void copy_ownership(const std::string& model, const std::string& path) override {
        const struct stat facts = examine(model);
        take_owner(real_path(path), facts);
        check_call(::chmod(path.c_str(), facts.st_mode & 0777), "set the mode of", path);
    }

    bool remove(const std::string& path) override {
        const int result = std::remove(path.c_str());
        if (result < 0 && means_absent(errno)) {
            return false;
        }
        check_call(result, "remove", path);
        return true;
    }

    void rename(const std::string& from, const std::string& to) override {
        check_call(::rename(from.c_str(), to.c_str()), "rename", from);
    }

    void sync_directory(const std::string& path) override {
        if (!syncs_) {
            return;
        }
        const std::unique_ptr<File> directory = open(path, OpenMode::read);
        try {
            directory->sync();
        } catch (const IoError& error) {
            // Some network and FUSE file systems cannot sync a directory. The server goes on too.
            if (error.error_number() != EINVAL && error.error_number() != EBADF) {
                throw;
            }
        }
    }

    void disable_sync() override { syncs_ = false; }
    bool syncs() const override { return syncs_; }

private:
    std::unique_ptr<File> open_existing(const std::string& path, int flags) const {
        return wrap(::open(path.c_str(), flags | O_CLOEXEC), "open", path);
    }

    std::unique_ptr<File> wrap(int descriptor, std::string_view action,
                               const std::string& path) const {
        if (descriptor < 0 && means_absent(errno)) {
            return nullptr;
        }
        check_call(descriptor, action, path);
        return std::make_unique<LocalFile>(descriptor, path, syncs_);
    }

    static struct stat examine(const std::string& path) {
        struct stat facts {};
        check_call(::stat(path.c_str(), &facts), "examine", path);
        return facts;
    }

    void take_owner(const std::string& path, const struct stat& model) const {
        if (is_root_) {
            check_call(::lchown(path.c_str(), model.st_uid, model.st_gid), "set the owner of",
                       path);
        }
    }

    const bool is_root_ = ::geteuid() == 0;
    std::atomic<bool> syncs_ = true;
};

}  // namespace

std::unique_ptr<File> FileSystem::open(const std::string& path, OpenMode mode) {
    std::unique_ptr<File> file = try_open(path, mode);
    if (!file) {
        throw IoError("open", path, ENOENT);
    }
    return file;
}

std::unique_ptr<FileSystem> local_file_system() {
    return std::make_unique<LocalFileSystem>();
}

std::string temporary_folder() {
    const char* const folder = std::getenv("TMPDIR");
    return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

std::unique_ptr<File> temporary_file() {
    std::string path = join_path(temporary_folder(), "walkit.XXXXXX");
    const int descriptor = ::mkostemp(path.data(), O_CLOEXEC);
    check_call(descriptor, "create the temporary file", path);
    ::unlink(path.c_str());
    return std::make_unique<LocalFile>(descriptor, path, false);
}

void make_private_directory(FileSystem& fs, const std::string& path) {
    const PrivateScope scope;
    make_directories(fs, path);
}

std::unique_ptr<File> create_private_file(FileSystem& fs, const std::string& path, OpenMode mode) {
    const PrivateScope scope;
    return fs.open(path, mode);
}

std::unique_ptr<File> standard_input() {
    const int descriptor = ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    check_call(descriptor, "open", "standard input");
    return std::make_unique<LocalFile>(descriptor, "standard input", false);
}

}  // namespace walkit
