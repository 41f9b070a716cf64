#include "libwal/archive/wal_location.h"

#include "libwal/archive/archive.h"
#include "libwal/archive/restore_command.h"

namespace walkit {

std::unique_ptr<SegmentSource> open_wal(FileSystem& fs, const WalLocation& location,
                                        std::size_t jobs, const WantedWal& wanted) {
    if (!location.restore_command) {
        return open_archives(fs, location, jobs, wanted);
    }
    return open_restore_command(fs, location, wanted, jobs);
}

}  // namespace walkit
