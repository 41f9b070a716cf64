#include "heapfile/io/process_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "heapfile/base/bytes.h"
#include "heapfile/base/error.h"
#include "heapfile/io/bucket/bucket_file_system.h"

namespace walkit {
namespace {

constexpr auto unchanged_user = static_cast<uid_t>(-1);

struct stat examine_directory(const std::string& directory) {
    struct stat status {};
    if (::stat(directory.c_str(), &status) != 0) {
        throw IoError("examine", directory, errno);
    }
    return status;
}

}  // namespace

ProcessLock::ProcessLock(const std::string& directory)
    : descriptor_(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    if (descriptor_ < 0 && is_bucket_path(directory)) {
        refuse_bucket_write(directory);
    }
    if (descriptor_ < 0) {
        throw IoError("open", directory, errno);
    }
    is_held_ = ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0;
    if (const int failure = errno; !is_held_ && failure != EWOULDBLOCK) {
        ::close(descriptor_);
        throw IoError("lock", directory, failure);
    }
}

ProcessLock::~ProcessLock() {
    if (saved_user_ >= 0) {
        // Root may always do this.
        [[maybe_unused]] const int result =
            ::setresuid(unchanged_user, unchanged_user, static_cast<uid_t>(saved_user_));
    }
    ::close(descriptor_);
}

void ProcessLock::show_to_owner() {
    uid_t real = 0;
    uid_t effective = 0;
    uid_t saved = 0;
    struct stat status {};
    if (::getresuid(&real, &effective, &saved) != 0 || ::fstat(descriptor_, &status) != 0) {
        throw IoError("find the owner of", "the data directory", errno);
    }
    if (real != 0 || effective != 0 || status.st_uid == 0) {
        return;
    }
    // A user may signal a process whose saved user id is theirs. It grants nothing else.
    if (::setresuid(unchanged_user, unchanged_user, status.st_uid) != 0) {
        throw IoError("accept signals from the owner of", "the data directory", errno);
    }
    saved_user_ = saved;
}

int own_process_id() {
    return ::getpid();
}

bool process_may_work_in(int process, const std::string& directory) {
    if (::kill(process, 0) != 0 && errno == ESRCH) {
        return false;
    }
    const std::string entry = fmt::format("/proc/{}", process);
    struct stat theirs {};
    if (::stat((entry + "/cwd").c_str(), &theirs) != 0) {
        // A process that has ended but is not yet reaped keeps its entry, without a directory.
        return errno != ENOENT || ::access(entry.c_str(), F_OK) != 0;
    }
    const struct stat ours = examine_directory(directory);
    return theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

bool server_memory_in_use(int segment_id, const std::string& directory) {
    // The segment opens with a magic number, and names the data directory by device and inode.
    constexpr std::uint32_t magic = 679834894;
    constexpr std::size_t device_at = 40;
    constexpr std::size_t inode_at = 48;

    const struct stat ours = examine_directory(directory);
    shmid_ds segment{};
    if (::shmctl(segment_id, IPC_STAT, &segment) != 0 || segment.shm_nattch == 0 ||
        segment.shm_segsz < inode_at + sizeof(ino_t)) {
        return false;
    }
    const void* memory = ::shmat(segment_id, nullptr, SHM_RDONLY);
    if (reinterpret_cast<std::intptr_t>(memory) == -1) {
        return false;
    }
    const auto* header = static_cast<const Byte*>(memory);
    const bool is_ours = load<std::uint32_t>(header) == magic &&
                         load<dev_t>(header + device_at) == ours.st_dev &&
                         load<ino_t>(header + inode_at) == ours.st_ino;
    ::shmdt(memory);
    return is_ours;
}

bool link_if_absent(const std::string& existing, const std::string& added) {
    if (::link(existing.c_str(), added.c_str()) == 0) {
        return true;
    }
    if (errno != EEXIST) {
        throw IoError("create", added, errno);
    }
    return false;
}

}  // namespace walkit
