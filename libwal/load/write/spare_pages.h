// From release 16, COPY extends a file by more pages than it may fill. walload writes no such
// spare pages, but must know of them to log the same records: a server that has just extended
// the visibility map forgets its page, and starts the next COPY on the last one of the file.
#pragma once

#include <algorithm>
#include <utility>

#include "heapfile/base/types.h"

namespace walkit {

class SparePages {
public:
    /// The command has to extend the file for any block from `first_new` on.
    void start_command(BlockNumber first_new) {
        file_end_ = raw(first_new);
        extended_by_ = 0;
    }

    void end_batch(BlockNumber last_used) {
        constexpr std::uint64_t largest_step = 64;
        const std::uint64_t needed = std::uint64_t{raw(last_used)} + 1;
        while (file_end_ < needed) {
            const std::uint64_t step =
                std::min(largest_step, std::max(needed - file_end_, extended_by_));
            file_end_ += step;
            extended_by_ += step;
        }
        if (extended_by_ > 0) {
            has_spare_ = file_end_ > needed;
        }
    }

    /// Whether the file ends with a spare page. If so, that page is in use from now on.
    bool take_last() { return std::exchange(has_spare_, false); }

private:
    std::uint64_t file_end_ = 0;
    std::uint64_t extended_by_ = 0;
    bool has_spare_ = false;
};

}  // namespace walkit
