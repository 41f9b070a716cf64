#include "heapfile/types/time/date_input.h"

#include <cctz/civil_time.h>

#include <array>
#include <limits>

#include "heapfile/base/ascii.h"
#include "heapfile/base/bytes.h"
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

/// Reads the spelling that the server prints, such as "2024-03-31 14:30:00.5+02", several times
/// faster than read_spelled_moment. It leaves all else to that function, faults included.
class IsoMoment {
public:
    /// False unless that is all of the text.
    bool read(std::string_view text) {
        if (text.size() < date_size || !read_date(text.data())) {
            return false;
        }
        text.remove_prefix(date_size);
        if (text.empty()) {
            return true;
        }
        if (text.size() < clock_size || !read_clock(text.data())) {
            return false;
        }
        text.remove_prefix(clock_size);
        return take_fraction(text) && (text.empty() || read_offset(text));
    }

    std::int64_t day = 0;
    std::int64_t seconds = 0;
    std::int64_t microseconds = 0;
    std::optional<std::int64_t> offset;

private:
    static constexpr std::size_t date_size = 10;
    static constexpr std::size_t clock_size = 9;

    /// More than 9999 unless both are digits.
    static unsigned two_digits(const char* at) {
        const unsigned tens = static_cast<Byte>(at[0] - '0');
        const unsigned ones = static_cast<Byte>(at[1] - '0');
        return tens < 10 && ones < 10 ? tens * 10 + ones : 10'000;
    }

    bool read_date(const char* at) {
        static constexpr std::array<unsigned, 13> month_starts{0,   31,  59,  90,  120, 151, 181,
                                                               212, 243, 273, 304, 334, 365};
        const unsigned year = two_digits(at) * 100 + two_digits(at + 2);
        const unsigned month = two_digits(at + 5);
        const unsigned in_month = two_digits(at + 8);
        // The 29th of February is left to the calendar.
        if (at[4] != '-' || at[7] != '-' || year - 1 >= 9999 || month - 1 >= 12 ||
            in_month - 1 >= month_starts[month] - month_starts[month - 1]) {
            return false;
        }
        const unsigned last_february = year - (month <= 2 ? 1 : 0);
        const unsigned leap_days = last_february / 4 - last_february / 100 + last_february / 400;
        constexpr std::int64_t first_day = stored_day(cctz::civil_day(1, 1, 1));
        day = first_day + (year - 1) * 365 + leap_days + month_starts[month - 1] + in_month - 1;
        return true;
    }

    bool read_clock(const char* at) {
        const unsigned hour = two_digits(at + 1);
        const unsigned minute = two_digits(at + 4);
        const unsigned second = two_digits(at + 7);
        seconds = hour * 3600 + minute * 60 + second;
        return (at[0] == ' ' || at[0] == 'T') && at[3] == ':' && at[6] == ':' && hour < 24 &&
               minute < 60 && second < 60;
    }

    bool take_fraction(std::string_view& text) {
        if (!text.starts_with('.')) {
            return true;
        }
        std::size_t at = 1;
        for (std::int64_t unit = 100'000; unit > 0 && at < text.size() && is_digit(text[at]);
             unit /= 10) {
            microseconds += (text[at++] - '0') * unit;
        }
        text.remove_prefix(at);
        return at > 1;
    }

    bool read_offset(std::string_view text) {
        const bool has_minutes = text.size() == 6 && text[3] == ':';
        if ((text[0] != '+' && text[0] != '-') || (text.size() != 3 && !has_minutes)) {
            return false;
        }
        const std::int64_t hours = two_digits(&text[1]);
        const std::int64_t minutes = has_minutes ? two_digits(&text[4]) : 0;
        offset = (text[0] == '-' ? -60 : 60) * (hours * 60 + minutes);
        return hours <= 15 && minutes < 60;
    }
};

void require_range(bool condition) {
    if (!condition) {
        throw DataError("out of range");
    }
}

}  // namespace

std::int32_t parse_date(std::string_view text, const InputRules& rules) {
    if (IsoMoment iso; iso.read(text)) [[likely]] {
        return static_cast<std::int32_t>(iso.day);
    }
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
    if (IsoMoment iso; iso.read(text) && (iso.offset || with_zone == WithZone::no)) [[likely]] {
        const std::int64_t offset = with_zone == WithZone::yes ? iso.offset.value_or(0) : 0;
        const std::int64_t seconds = iso.day * seconds_per_day + iso.seconds - offset;
        return round_microseconds(seconds * microseconds_per_second + iso.microseconds, digits);
    }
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
