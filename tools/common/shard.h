// One of several independent runs that share a piece of work.
#pragma once

#include "tools/common/command_line.h"

namespace walkit {

struct Shard {
    std::uint32_t index = 0;  ///< From 0, although it is typed from 1.
    std::uint32_t count = 1;

    /// For work that is dealt out by a number, such as a relation's.
    bool owns(std::uint64_t number) const { return number % count == index; }
};

inline constexpr Option shard_option{"shard", 0, "K/N",
                                     "do part K, from 1, of the work that N runs share"};

std::optional<Shard> read_shard(const CommandLine& line);

}  // namespace walkit
