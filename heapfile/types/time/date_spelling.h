// Takes the text of a date and time apart. It knows the spellings, but not the calendar.
#pragma once

#include "heapfile/types/input_rules.h"

namespace walkit {

inline constexpr std::int64_t microseconds_per_second = 1'000'000;
inline constexpr std::int64_t seconds_per_day = 86'400;
inline constexpr std::int64_t microseconds_per_day = seconds_per_day * microseconds_per_second;

struct SpelledMoment {
    std::int64_t year = 0;  ///< 0 is 1 BC.
    std::int64_t month = 0;
    std::int64_t day = 0;
    std::int64_t days_later = 0;         ///< For the forms that count days from a start.
    std::int64_t seconds = 0;            ///< Since midnight; up to a whole day.
    std::int64_t microseconds = 0;       ///< The fraction, which may round to a whole second.
    std::optional<std::int64_t> offset;  ///< Seconds east of Greenwich.
    std::optional<TimeZone> zone;
};

/// Throws DataError if the text is no date, or could mean two.
SpelledMoment read_spelled_moment(std::string_view text, const InputRules& rules);

/// The same for a time of day, with an offset or without. Its date means nothing.
SpelledMoment read_spelled_time(std::string_view text, const InputRules& rules);

}  // namespace walkit
