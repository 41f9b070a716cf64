// Times as people read them.
#pragma once

#include <string>
#include <string_view>

#include "heapfile/base/types.h"

namespace walkit {

/// "2024-03-01 12:00:00.000000 CET", in the local zone, as pg_waldump prints it.
std::string to_string(Timestamp time);

struct LocalTimeText {
    std::string_view whole_seconds;  ///< "2024-03-01 12:00:00"
    std::string_view zone;           ///< "CET"
};
/// Valid until the thread's next call. Cheap for times in the same second as the last.
LocalTimeText local_time_text(Timestamp time);

/// "2024-03-01T11:00:00.000000Z", for JSON.
std::string to_iso8601(Timestamp time);

Timestamp current_time();
Timestamp from_unix_seconds(std::int64_t seconds);
std::int64_t to_unix_seconds(Timestamp time);

}  // namespace walkit

template <>
struct fmt::formatter<walkit::Timestamp> : walkit::ToStringFormatter {};
