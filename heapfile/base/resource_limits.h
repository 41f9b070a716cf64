// What the process's limits on open files and on address space leave room for. Each function
// returns what is wanted, or less, but never 0.
#pragma once

#include <cstddef>
#include <cstdint>

namespace walkit {

/// Threads that read, each with its files and buffers.
std::size_t affordable_threads(std::size_t wanted);
/// Files that one cache keeps open.
std::size_t affordable_open_files(std::size_t wanted);
/// Bytes for one cache or sort.
std::uint64_t affordable_memory(std::uint64_t wanted);

}  // namespace walkit
