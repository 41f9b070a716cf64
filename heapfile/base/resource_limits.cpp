#include "heapfile/base/resource_limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

namespace walkit {
namespace {

/// The standard streams, the lock, pg_control, an output and the like.
constexpr std::uint64_t files_always_open = 16;
constexpr std::uint64_t files_per_thread = 6;
/// A thread and its helper have a stack and a heap each, which are mostly never touched. This also
/// leaves a quarter of the address space to the caches.
constexpr std::uint64_t address_space_per_thread = 320 << 20;

std::uint64_t soft_limit(decltype(RLIMIT_AS) resource) {
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(resource, &limit);
    return limit.rlim_cur;
}

std::uint64_t spare_files() {
    return std::max(soft_limit(RLIMIT_NOFILE), files_always_open) - files_always_open;
}

/// As it was at the first call, so that all shares are of one whole.
std::uint64_t spare_address_space() {
    static const std::uint64_t spare = [] {
        std::uint64_t pages = 0;
        std::ifstream("/proc/self/statm") >> pages;
        const std::uint64_t mapped = pages * static_cast<std::uint64_t>(getpagesize());
        return std::min(std::max(soft_limit(RLIMIT_AS), mapped) - mapped, soft_limit(RLIMIT_DATA));
    }();
    return spare;
}

std::uint64_t at_most(std::uint64_t wanted, std::uint64_t room) {
    return std::max<std::uint64_t>(std::min(wanted, room), 1);
}

}  // namespace

std::size_t affordable_threads(std::size_t wanted) {
    return at_most(wanted, std::min(spare_files() / 4 * 3 / files_per_thread,
                                    spare_address_space() / address_space_per_thread));
}

std::size_t affordable_open_files(std::size_t wanted) {
    return at_most(wanted, spare_files() / 4);
}

std::uint64_t affordable_memory(std::uint64_t wanted) {
    // Aligning to huge pages, or growing a buffer, can take twice the addresses.
    return at_most(wanted, spare_address_space() / 8);
}

}  // namespace walkit
