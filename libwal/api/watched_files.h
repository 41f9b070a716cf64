// A file system that tells of each read, so that any work can show progress and be cancelled.
#pragma once

#include <functional>

#include "heapfile/io/file_system.h"

namespace wal {

/// `watch` gets the size of each read, on any thread. What it throws fails that read, and nothing
/// else fails, so that scratch files can still be removed. The files must not outlive the file
/// system.
std::unique_ptr<walkit::FileSystem> watch_reads(walkit::FileSystem& inner,
                                                std::function<void(std::uint64_t)> watch);

}  // namespace wal
