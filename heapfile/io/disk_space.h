// How much can still be written. The answer is only an estimate, so it does not go through
// FileSystem.
#pragma once

#include <cstdint>
#include <string>

namespace walkit {

struct DiskSpace {
    std::uint64_t disk = 0;  ///< The same for all paths on one file system.
    std::uint64_t free = 0;
};

/// Of the file system that a local path lies on, or would lie on once made. Throws IoError.
DiskSpace disk_space(const std::string& path);

}  // namespace walkit
