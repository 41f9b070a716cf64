// S3 buckets as read-only folders, under paths such as s3://bucket/prefix.
#pragma once

#include "heapfile/io/file_system.h"

namespace walkit {

inline constexpr std::string_view bucket_scheme = "s3://";

inline bool is_bucket_path(std::string_view path) {
    return path.starts_with(bucket_scheme);
}

[[noreturn]] void refuse_bucket_write(std::string_view path);

/// Serves bucket paths, and passes all others to `local`. Its files must not outlive it.
///
/// A request that is denied or keeps failing throws a plain Error: neither IoError nor DataError,
/// which callers may take for a missing or a damaged file. A file that a listing has shown is
/// opened with no request. Reading runs ahead where it is sequential, or where File::will_read
/// asks.
std::unique_ptr<FileSystem> with_buckets(FileSystem& local);

}  // namespace walkit
