// One of several independent runs that share a piece of work.
#pragma once

#include <utility>

#include "tools/common/command_line.h"

namespace walkit {

struct Shard {
    std::uint32_t index = 0;  ///< From 0, although it is typed from 1.
    std::uint32_t count = 1;

    /// This shard's items among `total`, as first and end. Those of all shards adjoin.
    std::pair<std::uint64_t, std::uint64_t> share_of(std::uint64_t total) const {
        const auto boundary = [&](std::uint64_t shards) {
            return total / count * shards + total % count * shards / count;
        };
        return {boundary(index), boundary(index + 1)};
    }
    /// For work that is dealt out by a number, such as a relation's.
    bool owns(std::uint64_t number) const { return number % count == index; }
};

inline constexpr Option shard_option{"shard", 0, "K/N",
                                     "do part K, from 1, of the work that N runs share"};

std::optional<Shard> read_shard(const CommandLine& line);

}  // namespace walkit
