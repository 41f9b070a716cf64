#include "heapfile/types/time/date_input.h"

#include <cctz/civil_time.h>

#include <limits>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/types/time/date_spelling.h"
#include "heapfile/types/type_modifier.h"

namespace walkit {
namespace {

constexpr std::int64_t stored_day(cctz::civil_day day) {
    return day - cctz::civil_day(2000, 1, 1);
}

static_assert(first_stored_day == stored_day(cctz::civil_day(-4713, 11, 24)));
static_assert(day_after_dates == stored_day(cctz::civil_day(5874898, 1, 1)));
constexpr std::int64_t day_after_timestamps = stored_day(cctz::civil_day(294277, 1, 1));

/// The value of a word that stands alone. `per_day` is the number of units in a day.
template <class Stored>
std::optional<Stored> special_moment(std::string_view text, Stored per_day, PgVersion version) {
    if (equal_ignoring_case(text, "infinity") ||
        (version >= PgVersion::v16 && equal_ignoring_case(text, "+infinity"))) {
        return std::numeric_limits<Stored>::max();
    }
    if (equal_ignoring_case(text, "-infinity")) {
        return std::numeric_limits<Stored>::min();
    }
    if (equal_ignoring_case(text, "epoch")) {
        return static_cast<Stored>(stored_day(cctz::civil_day(1970, 1, 1)) * per_day);
    }
    return std::nullopt;
}

std::int64_t calendar_day(const SpelledMoment& moment) {
    // The constructor carries what is too large over into the next field.
    const cctz::civil_day day(moment.year, moment.month, moment.day);
    if (day.month() != moment.month || day.day() != moment.day) {
        throw DataError("there is no day {} in month {} of year {}{}", moment.day, moment.month,
                        moment.year, moment.month > 12 ? "; see --datestyle" : "");
    }
    return stored_day(day) + moment.days_later;
}

std::int64_t offset_of(const SpelledMoment& moment, std::int64_t local_seconds,
                       const InputRules& rules) {
    if (moment.offset) {
        return *moment.offset;
    }
    const std::optional<TimeZone>& zone = moment.zone ? moment.zone : rules.zone;
    if (!zone) {
        throw DataError("it names no time zone; say which one is meant with --timezone");
    }
    return zone->offset_at(local_seconds);
}

void require_range(bool condition) {
    if (!condition) {
        throw DataError("out of range");
    }
}

}  // namespace

std::int32_t parse_date(std::string_view text, const InputRules& rules) {
    text = trim(text);
    if (const auto special = special_moment<std::int32_t>(text, 1, rules.version)) {
        return *special;
    }
    const std::int64_t day = calendar_day(read_spelled_moment(text, rules));
    require_range(day >= first_stored_day && day < day_after_dates);
    return static_cast<std::int32_t>(day);
}

std::int64_t parse_timestamp(std::string_view text, WithZone with_zone, std::int32_t digits,
                             const InputRules& rules) {
    constexpr std::int64_t per_day = microseconds_per_day;
    text = trim(text);
    if (const auto special = special_moment(text, per_day, rules.version)) {
        return *special;
    }
    const SpelledMoment moment = read_spelled_moment(text, rules);
    const std::int64_t day = calendar_day(moment);
    // A day's leeway, as an offset may bring the moment back into range.
    require_range(day >= first_stored_day - 1 && day <= day_after_timestamps);
    // A fraction that rounds up to a change of the clocks still has the offset from before it.
    const std::int64_t local_seconds = day * seconds_per_day + moment.seconds;
    std::int64_t stored = local_seconds * microseconds_per_second + moment.microseconds;
    if (with_zone == WithZone::yes) {
        stored -= offset_of(moment, local_seconds, rules) * microseconds_per_second;
    }
    require_range(stored >= first_stored_day * per_day && stored < day_after_timestamps * per_day);
    return round_microseconds(stored, digits);
}

}  // namespace walkit
