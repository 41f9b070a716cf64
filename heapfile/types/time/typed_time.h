// A moment as people type it on a command line.
#pragma once

#include <string_view>

#include "heapfile/base/types.h"

namespace walkit {

/// Takes the spellings of a timestamptz, and the abbreviations of this machine's zone. Without a
/// zone the time is local. Throws UsageError if it is unreadable, or could mean two moments.
Timestamp parse_time(std::string_view text);

}  // namespace walkit
