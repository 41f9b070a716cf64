// The options that say how far WAL is replayed, alike in every tool.
#pragma once

#include "libwal/recovery/target.h"
#include "tools/common/command_line.h"

namespace walkit {

inline constexpr Option target_lsn_option{"target-lsn", 0, "LSN",
                                          "stop after the first record that starts at or past LSN"};
inline constexpr Option target_time_option{
    "target-time", 0, "TIME", "stop before the first transaction that ends after TIME"};
inline constexpr Option target_xid_option{"target-xid", 0, "XID",
                                          "stop after this transaction ends"};
inline constexpr Option target_name_option{"target-name", 0, "NAME", "stop at this restore point"};
inline constexpr Option exclusive_option{"exclusive", 0, "", "stop just before the target instead"};
inline constexpr Option target_timeline_option{"target-timeline", 0, "TIMELINE",
                                               "a number, current or latest (default: latest)"};

RecoveryTarget read_target(const CommandLine& line);
TimelineChoice read_timeline_choice(const CommandLine& line);
/// The value of --memory, or less if the process's limits leave no room for it.
std::uint64_t read_memory(const CommandLine& line, std::uint64_t usual);

}  // namespace walkit
