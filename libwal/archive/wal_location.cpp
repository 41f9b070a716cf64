#include "libwal/archive/wal_location.h"

#include <algorithm>

#include "libwal/archive/archive.h"
#include "libwal/archive/restore_command.h"

namespace walkit {

std::unique_ptr<SegmentSource> open_wal(FileSystem& fs, const WalLocation& location,
                                        std::size_t jobs, const WantedWal& wanted) {
    if (!location.restore_command) {
        return open_archives(fs, location, jobs, wanted);
    }
    constexpr std::size_t least_fetches = 4;  // They mostly wait for a network.
    return open_restore_command(fs, location, wanted, std::max(jobs, least_fetches));
}

}  // namespace walkit
