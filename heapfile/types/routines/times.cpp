// Dates, times of day and timestamps. Those with a zone are printed in UTC.
#include <limits>

#include "heapfile/types/routines/clock_text.h"
#include "heapfile/types/routines/support.h"
#include "heapfile/types/time/date_input.h"
#include "heapfile/types/time/date_spelling.h"
#include "heapfile/types/type_modifier.h"

namespace walkit {
namespace {

/// The first of March of 4801 BC starts a cycle of 400 years before every valid day.
constexpr std::int64_t cycle_start_year = -4800;
constexpr std::int64_t cycle_start_day = -2'483'589;

/// Writes the day, and tells whether it is before Christ.
char* write_day(char* at, std::int64_t stored_day, bool& before_christ) {
    // In quarters of a day, centuries and years that start in March have fixed lengths.
    const auto quarters = static_cast<std::uint64_t>(stored_day - cycle_start_day) * 4 + 3;
    const std::uint64_t in_century = quarters % 146097 | 3;
    const std::uint64_t in_year = in_century % 1461 / 4;
    const std::uint64_t month = (5 * in_year + 2) / 153;
    const std::int64_t year =
        cycle_start_year + static_cast<std::int64_t>(quarters / 146097 * 100 + in_century / 1461) +
        (month >= 10 ? 1 : 0);
    before_christ = year <= 0;
    const auto shown = static_cast<std::uint64_t>(before_christ ? 1 - year : year);
    at = shown <= 9999 ? write_two_digits(write_two_digits(at, shown / 100), shown % 100)
                       : write_decimal(at, shown);
    *at = '-';
    at = write_two_digits(at + 1, month < 10 ? month + 3 : month - 9);
    *at = '-';
    return write_two_digits(at + 1, in_year - (153 * month + 2) / 5 + 1);
}

template <class Stored>
bool put_if_endless(TextBuffer& out, Stored value) {
    if (value != std::numeric_limits<Stored>::max() &&
        value != std::numeric_limits<Stored>::min()) {
        return false;
    }
    out.put(value < 0 ? "-infinity" : "infinity");
    return true;
}

void output_date(const Type& type, Bytes payload, TextBuffer& out) {
    const auto day = load<std::int32_t>(payload.data());
    if (put_if_endless(out, day)) {
        return;
    }
    require_sound(day >= first_stored_day && day < day_after_dates, type, "it is out of range");
    bool before_christ = false;
    out.keep_until(write_day(out.room_for(clock_room), day, before_christ));
    if (before_christ) {
        out.put(" BC");
    }
}

template <WithZone Zone>
void output_timestamp(const Type& type, Bytes payload, TextBuffer& out) {
    const auto stored = load<std::int64_t>(payload.data());
    if (put_if_endless(out, stored)) {
        return;
    }
    constexpr std::int64_t first = first_stored_day * microseconds_per_day;
    require_sound(stored >= first, type, "it is out of range");
    const std::uint64_t since =
        static_cast<std::uint64_t>(stored) - static_cast<std::uint64_t>(first);
    const auto days = static_cast<std::int64_t>(since / microseconds_per_day);
    bool before_christ = false;
    char* const at = write_day(out.room_for(clock_room), first_stored_day + days, before_christ);
    *at = ' ';
    out.keep_until(write_clock(at + 1, since % microseconds_per_day));
    if constexpr (Zone == WithZone::yes) {
        out.put("+00");
    }
    if (before_christ) {
        out.put(" BC");
    }
}

Bytes input_date(const Type& /*type*/, std::string_view text, std::int32_t /*modifier*/,
                 const InputRules& rules, ByteVector& buffer) {
    return keep_value(buffer, parse_date(text, rules));
}

template <WithZone Zone>
Bytes input_timestamp(const Type& /*type*/, std::string_view text, std::int32_t modifier,
                      const InputRules& rules, ByteVector& buffer) {
    return keep_value(buffer, parse_timestamp(text, Zone, modifier, rules));
}

struct TimeOfDay {
    std::int64_t microseconds;
    std::int64_t seconds_west;

    TimeOfDay(const Type& type, Bytes payload) {
        type.check_width(payload);
        microseconds = load<std::int64_t>(payload.data());
        seconds_west = payload.size() > 8 ? load<std::int32_t>(payload.data() + 8) : 0;
        require_sound(microseconds >= 0 && microseconds <= microseconds_per_day, type,
                      "it is out of range");
    }

    std::pair<std::int64_t, std::int64_t> sort_key() const {
        return {microseconds + seconds_west * microseconds_per_second, seconds_west};
    }
};

template <WithZone Zone>
void output_time(const Type& type, Bytes payload, TextBuffer& out) {
    const TimeOfDay time(type, payload);
    out.keep_until(write_clock(out.room_for(clock_room), time.microseconds));
    if constexpr (Zone == WithZone::yes) {
        const auto offset = static_cast<std::uint64_t>(std::abs(time.seconds_west));
        out.put(time.seconds_west <= 0 ? '+' : '-', Padded{offset / 3600, 2, '0'});
        if (offset % 3600 != 0) {
            out.put(':', Padded{offset / 60 % 60, 2, '0'});
        }
        if (offset % 60 != 0) {
            out.put(':', Padded{offset % 60, 2, '0'});
        }
    }
}

template <WithZone Zone>
Bytes input_time(const Type& /*type*/, std::string_view text, std::int32_t modifier,
                 const InputRules& rules, ByteVector& buffer) {
    const SpelledMoment time = read_spelled_time(trim(text), rules);
    keep_value(buffer, round_microseconds(
                           time.seconds * microseconds_per_second + time.microseconds, modifier));
    if constexpr (Zone == WithZone::yes) {
        if (!time.offset) {
            throw DataError("without an offset such as +02, its meaning depends on today's date");
        }
        append_value(buffer, static_cast<std::int32_t>(-*time.offset));
    }
    return buffer;
}

int compare_timetz(const Type& type, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    return three_way(TimeOfDay(type, left).sort_key(), TimeOfDay(type, right).sort_key());
}

std::uint64_t hash_timetz(const Type& type, Bytes payload, std::uint64_t seed) {
    const TimeOfDay time(type, payload);
    return hash_integer(time.microseconds, seed) ^ hash_integer(time.seconds_west, seed);
}

}  // namespace

const TypeRoutines date_routines{output_date, input_date, compare_fixed<std::int32_t>,
                                 hash_fixed<std::int32_t>};
const TypeRoutines time_routines{output_time<WithZone::no>, input_time<WithZone::no>,
                                 compare_fixed<std::int64_t>, hash_fixed<std::int64_t>};
const TypeRoutines timetz_routines{output_time<WithZone::yes>, input_time<WithZone::yes>,
                                   compare_timetz, hash_timetz};
const TypeRoutines timestamp_routines{output_timestamp<WithZone::no>, input_timestamp<WithZone::no>,
                                      compare_fixed<std::int64_t>, hash_fixed<std::int64_t>};
const TypeRoutines timestamptz_routines{output_timestamp<WithZone::yes>,
                                        input_timestamp<WithZone::yes>, compare_fixed<std::int64_t>,
                                        hash_fixed<std::int64_t>};

}  // namespace walkit
