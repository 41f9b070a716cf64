// pagediff --mend: its options, and what it says that it did.
#pragma once

#include "tools/common/command_line.h"

namespace walkit {

inline constexpr Option mend_option{"mend", 0, "",
                                    "rebuild a stopped cluster's damaged pages and lost files"};
inline constexpr Option from_option{"from", 0, "BACKUP", "with --mend, the backup to rebuild from"};
inline constexpr Option mend_dry_run_option{
    "dry-run", 0, "", "with --mend, write nothing and say what would be done"};

ExitStatus run_mend(const CommandLine& line, FileSystem& fs);

}  // namespace walkit
