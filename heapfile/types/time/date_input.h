// Dates and timestamps, from text to the stored numbers. All throw DataError.
#pragma once

#include "heapfile/types/input_rules.h"

namespace walkit {

/// 24 November 4714 BC and 1 January 5874898.
inline constexpr std::int64_t first_stored_day = -2'451'545;
inline constexpr std::int64_t day_after_dates = 2'145'031'949;

enum class WithZone : bool { no, yes };

/// Days since 2000-01-01.
std::int32_t parse_date(std::string_view text, const InputRules& rules);

/// Microseconds since 2000-01-01 00:00, in UTC if it is with a zone. It is rounded to that many
/// digits of a second, unless they are negative.
std::int64_t parse_timestamp(std::string_view text, WithZone with_zone, std::int32_t digits,
                             const InputRules& rules);

}  // namespace walkit
