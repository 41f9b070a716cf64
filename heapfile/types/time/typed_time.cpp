#include "heapfile/types/time/typed_time.h"

#include <algorithm>
#include <cstdlib>
#include <ctime>
#include <set>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/types/time/date_input.h"
#include "heapfile/types/time/date_spelling.h"

namespace walkit {
namespace {

constexpr std::string_view changed_clocks =
    "the clocks were changed at that hour; add an offset such as +01:00";

[[noreturn]] void refuse_typed_time(std::string_view text, std::string_view cause) {
    throw UsageError("cannot read the time \"{}\": {}", text, cause);
}

/// Takes off quotes, and turns the separators of file names and of ISO 8601 into the server's.
std::string in_server_spelling(std::string_view typed) {
    constexpr std::string_view wrapping = " \t\r\n'\"";
    typed.remove_prefix(std::min(typed.find_first_not_of(wrapping), typed.size()));
    std::string text(typed.substr(0, typed.find_last_not_of(wrapping) + 1));
    for (std::size_t at = 1; at + 1 < text.size(); ++at) {
        if (!is_digit(text[at - 1]) || !is_digit(text[at + 1])) {
            continue;
        }
        const std::string_view before = std::string_view(text).substr(0, at);
        const std::size_t digits = at - (before.find_last_not_of("0123456789") + 1);
        if (to_lower(text[at]) == 't' || text[at] == '_') {
            text[at] = ' ';
        } else if (text[at] == ',' && (digits == std::string_view("143000").size() ||
                                       std::ranges::count(before, ':') == 2)) {
            text[at] = '.';
        }
    }
    return text;
}

struct TypedMoment {
    SpelledMoment spelled;
    Timestamp as_if_utc;

    /// Throws DataError.
    static TypedMoment read(std::string_view text) {
        const InputRules rules;
        return {read_spelled_moment(text, rules),
                Timestamp{parse_timestamp(text, WithZone::no, -1, rules)}};
    }

    bool names_zone() const { return spelled.offset || spelled.zone; }
    Timestamp at_offset(std::int64_t seconds_east) const {
        return Timestamp{raw(as_if_utc) - seconds_east * microseconds_per_second};
    }

    /// Near a change of the clocks a local time has two meanings, or none.
    std::set<std::int64_t> local_offsets(std::string_view abbreviation = {}) const {
        const std::time_t wall_clock = to_unix_seconds(as_if_utc);
        std::set<std::int64_t> offsets;
        for (const std::time_t nearby :
             {wall_clock - seconds_per_day, wall_clock + seconds_per_day}) {
            std::tm local{};
            localtime_r(&nearby, &local);
            const long offset = local.tm_gmtoff;
            const std::time_t meant = wall_clock - offset;
            if (localtime_r(&meant, &local) != nullptr && local.tm_gmtoff == offset &&
                (abbreviation.empty() || equal_ignoring_case(abbreviation, local.tm_zone))) {
                offsets.insert(offset);
            }
        }
        return offsets;
    }

    /// Nothing for a time that the zone's clocks skipped or showed twice.
    std::optional<std::int64_t> offset_in(const TimeZone& zone) const {
        const std::int64_t wall_clock = raw(as_if_utc) / microseconds_per_second;
        const std::int64_t jump = zone.offset_at(wall_clock + seconds_per_day) -
                                  zone.offset_at(wall_clock - seconds_per_day);
        const std::int64_t offset = zone.offset_at(wall_clock);
        return offset == zone.offset_at(wall_clock + jump) ? std::optional(offset) : std::nullopt;
    }
};

/// The tools print the local zone's abbreviation, which the server may not know or mean otherwise.
std::optional<Timestamp> read_with_local_abbreviation(std::string_view text) {
    std::size_t word = text.size();
    while (word > 0 && is_letter(text[word - 1])) {
        --word;
    }
    try {
        const TypedMoment moment = TypedMoment::read(text.substr(0, word));
        const std::set<std::int64_t> offsets = moment.local_offsets(text.substr(word));
        if (word < text.size() && !moment.names_zone() && offsets.size() == 1) {
            return moment.at_offset(*offsets.begin());
        }
    } catch (const DataError&) {
        // The word was part of the date.
    }
    return std::nullopt;
}

}  // namespace

Timestamp parse_time(std::string_view text) {
    tzset();
    const std::string spelling = in_server_spelling(text);
    if (const std::optional<Timestamp> time = read_with_local_abbreviation(spelling)) {
        return *time;
    }
    constexpr std::string_view advice =
        "write a date whose order is certain, as in 2024-03-01 14:30:00.5+01:00 or "
        "1 Mar 2024 14:30";
    TypedMoment moment;
    try {
        moment = TypedMoment::read(spelling);
    } catch (const DataError& error) {
        // The other causes send the reader to options of walload's.
        const std::string_view cause = error.what();
        const bool is_general = cause.find("--") == std::string_view::npos &&
                                cause.find("walload") == std::string_view::npos;
        refuse_typed_time(text, is_general ? cause : advice);
    }
    // With two digits for the year, any part could be the year.
    if (moment.spelled.year < 1970 ||
        spelling.find(std::to_string(moment.spelled.year)) == std::string::npos) {
        refuse_typed_time(text, advice);
    }
    if (moment.spelled.offset) {
        return moment.at_offset(*moment.spelled.offset);
    }
    if (moment.spelled.zone) {
        const std::optional<std::int64_t> offset = moment.offset_in(*moment.spelled.zone);
        if (!offset) {
            refuse_typed_time(text, changed_clocks);
        }
        return moment.at_offset(*offset);
    }
    const std::set<std::int64_t> offsets = moment.local_offsets();
    if (offsets.size() != 1) {
        refuse_typed_time(text, changed_clocks);
    }
    return moment.at_offset(*offsets.begin());
}

}  // namespace walkit
