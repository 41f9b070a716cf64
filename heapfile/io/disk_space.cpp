#include "heapfile/io/disk_space.h"

#include <sys/stat.h>
#include <sys/statvfs.h>

#include <cerrno>

#include "heapfile/base/error.h"
#include "heapfile/io/files.h"

namespace walkit {

DiskSpace disk_space(const std::string& path) {
    struct stat status {};
    struct statvfs space {};
    if (::stat(path.c_str(), &status) == 0 && ::statvfs(path.c_str(), &space) == 0) {
        // A file system that reports no size at all has no known limit.
        return {status.st_dev, space.f_blocks == 0 ? UINT64_MAX : space.f_bavail * space.f_frsize};
    }
    const int error_number = errno;
    if (error_number != ENOENT || parent_path(path) == path) {
        throw IoError("find the free space of", path, error_number);
    }
    return disk_space(parent_path(path));
}

}  // namespace walkit
