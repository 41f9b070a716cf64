#include "heapfile/types/time/date_spelling.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"

namespace walkit {
namespace {

constexpr std::array<std::string_view, 12> month_words{
    "january", "february", "march",     "april",   "may",      "june",
    "july",    "august",   "september", "october", "november", "december"};
constexpr std::array<std::string_view, 7> weekday_words{
    "sunday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday"};

struct ZoneAbbreviation {
    std::string_view name;
    std::int64_t hours;
};

/// Those of the server's default set that stand for one fixed offset and are in common use.
constexpr std::array<ZoneAbbreviation, 29> zone_abbreviations{{
    {"z", 0},     {"zulu", 0}, {"utc", 0},  {"ut", 0},    {"gmt", 0},   {"wet", 0},
    {"bst", 1},   {"cet", 1},  {"cest", 2}, {"mez", 1},   {"mesz", 2},  {"eet", 2},
    {"eest", 3},  {"jst", 9},  {"kst", 9},  {"aest", 10}, {"aedt", 11}, {"nzst", 12},
    {"nzdt", 13}, {"est", -5}, {"edt", -4}, {"cst", -6},  {"cdt", -5},  {"mst", -7},
    {"mdt", -6},  {"pst", -8}, {"pdt", -7}, {"akst", -9}, {"hst", -10},
}};

/// The place, from 1, of the name that `word` is or abbreviates; 0 if there is none.
template <std::size_t Count>
std::int64_t find_calendar_word(const std::array<std::string_view, Count>& names,
                                std::string_view word) {
    for (std::size_t index = 0; index < Count; ++index) {
        if (equal_ignoring_case(word, names[index]) ||
            equal_ignoring_case(word, names[index].substr(0, 3))) {
            return static_cast<std::int64_t>(index) + 1;
        }
    }
    return 0;
}

std::int64_t month_of(std::string_view word) {
    return equal_ignoring_case(word, "sept") ? 9 : find_calendar_word(month_words, word);
}

[[noreturn]] void throw_unreadable_date() {
    throw DataError(
        "not a date and time that walload reads; write it like 2024-03-31 or 2024-03-31 "
        "14:30:00+02");
}

void require_spelling(bool condition) {
    if (!condition) {
        throw_unreadable_date();
    }
}

struct DatePart {
    std::int64_t value = 0;
    std::size_t digits = 0;  ///< 0 for the name of a month.

    bool must_be_year() const { return digits > 2; }
};

class MomentReader {
public:
    MomentReader(std::string_view text, const InputRules& rules) : rest_(text), rules_(rules) {}

    SpelledMoment read() {
        while (!rest_.empty()) {
            const char next = peek();
            if (is_space(next) || next == ',') {
                rest_.remove_prefix(1);
            } else if (next == '+' || next == '-') {
                read_offset();
            } else if (is_digit(next)) {
                read_digits();
            } else {
                read_word();
            }
        }
        settle_date();
        settle_time();
        return std::move(moment_);
    }

    SpelledMoment read_time_alone() {
        const bool starts_with_time = is_digit(peek());
        set_date({2000, 4}, 1, 1);
        SpelledMoment time = read();
        // A named zone would need the date.
        require_spelling(starts_with_time && !era_ && !has_weekday_ && !time.zone);
        return time;
    }

private:
    char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

    bool take(char character) {
        const bool found = peek() == character;
        rest_.remove_prefix(found ? 1 : 0);
        return found;
    }

    template <class Test>
    std::string_view take_while(Test test) {
        std::size_t count = 0;
        while (test(peek(count))) {
            ++count;
        }
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    DatePart take_number() {
        DatePart number;
        for (const char digit : take_while(is_digit)) {
            require_spelling(++number.digits <= 10);
            number.value = number.value * 10 + (digit - '0');
        }
        require_spelling(number.digits > 0);
        return number;
    }

    void add_part(DatePart part) {
        require_spelling(!has_date());
        parts_[part_count_++] = part;
    }

    bool has_date() const { return part_count_ == parts_.size(); }

    /// A zone may stand before the year: "17 Dec Europe/Paris 1997".
    bool has_month_and_day() const {
        const auto [first, second, third] = parts_;
        return part_count_ == 2 && !first.must_be_year() && !second.must_be_year() &&
               rules_.date_order != DateOrder::year_first;
    }

    /// The date, by a form that is not three loose parts.
    void set_date(DatePart year, std::int64_t month, std::int64_t day) {
        require_spelling(part_count_ == 0);
        parts_ = {year, {month, 2}, {day, 2}};
        part_count_ = parts_.size();
        year_comes_first_ = true;
    }

    void read_digits() {
        const DatePart number = take_number();
        if (peek() == ':') {
            read_clock(number.value);
        } else if (has_date()) {
            require_spelling(number.digits == 4 || number.digits == 6);
            const std::int64_t packed = number.digits == 4 ? number.value * 100 : number.value;
            set_time(packed / 10000, packed / 100 % 100, packed % 100);
        } else if (at_date_separator()) {
            read_joined_date(number);
        } else if (part_count_ == 0 && (number.digits == 6 || number.digits == 8)) {
            set_date({number.value / 10000, number.digits - 4}, number.value / 100 % 100,
                     number.value % 100);
        } else {
            require_spelling(number.digits < 6);
            add_part(number);
        }
    }

    bool at_date_separator() const {
        return (peek() == '-' || peek() == '/' || peek() == '.') &&
               (is_digit(peek(1)) || is_letter(peek(1)));
    }

    DatePart take_date_part() {
        if (is_digit(peek())) {
            return take_number();
        }
        const std::int64_t month = month_of(take_while(is_letter));
        require_spelling(month != 0);
        return {month, 0};
    }

    void read_joined_date(DatePart first) {
        require_spelling(part_count_ == 0 && !hour_);
        const char separator = peek();
        take(separator);
        const DatePart second = take_date_part();
        if (first.must_be_year() && second.digits == 3 && peek() != separator) {
            require_spelling(second.value >= 1 && second.value <= 366);
            set_date(first, 1, 1);
            moment_.days_later = second.value - 1;
            return;
        }
        require_spelling(take(separator));
        parts_ = {first, second, take_date_part()};
        part_count_ = parts_.size();
        // The server would take these for more of the date.
        const bool has_name = first.digits == 0 || second.digits == 0;
        require_spelling(peek() != '-' && !(has_name && (is_letter(peek()) || peek() == '+')));
    }

    void read_clock(std::int64_t hour) {
        take(':');
        const std::int64_t minute = take_number().value;
        const bool has_seconds = take(':');
        require_spelling(has_seconds || peek() != '.');
        set_time(hour, minute, has_seconds ? take_number().value : 0);
    }

    void set_time(std::int64_t hour, std::int64_t minute, std::int64_t second) {
        require_spelling(!hour_);
        if (minute > 59 || second > 60) {
            throw DataError("there is no such time of day");
        }
        hour_ = hour;
        moment_.seconds = minute * 60 + second;
        const char* point = rest_.data();
        if (take('.')) {
            require_spelling(!take_while(is_digit).empty());
            // Through a double, so that halves of a microsecond fall where the server's do.
            double fraction = 0;
            std::from_chars(point, rest_.data(), fraction);
            moment_.microseconds = std::llrint(fraction * microseconds_per_second);
        }
    }

    void read_offset() {
        require_spelling(has_date() || hour_);
        const std::int64_t sign = peek() == '-' ? -1 : 1;
        rest_.remove_prefix(1);
        const DatePart first = take_number();
        std::int64_t hours = first.value;
        std::int64_t minutes = 0;
        std::int64_t seconds = 0;
        if (take(':')) {
            minutes = take_number().value;
            seconds = take(':') ? take_number().value : 0;
        } else if (first.digits > 2) {
            hours = first.value / 100;
            minutes = first.value % 100;
        }
        if (hours > 15 || minutes > 59 || seconds > 59) {
            throw DataError("the time zone offset is out of range");
        }
        set_offset(sign * (hours * 3600 + minutes * 60 + seconds));
    }

    void set_offset(std::int64_t seconds) {
        require_spelling(!moment_.offset && !moment_.zone);
        moment_.offset = seconds;
    }

    void read_word() {
        const std::string_view start = rest_;
        const std::string_view word = take_while(is_letter);
        const auto is = [&](std::string_view name) { return equal_ignoring_case(word, name); };
        // The server takes "pm-05" for the name of a zone five hours east, and drops the p.m.
        require_spelling(peek() != '-' || month_of(word) != 0);
        if (is("t")) {
            require_spelling(has_date() && is_digit(peek()));
        } else if (is("j") && is_digit(peek())) {
            set_date({4714, 4}, 11, 24);  // Julian day 0.
            moment_.days_later = take_number().value;
            require_spelling(!era_);
            era_ = Era::before_christ;
        } else if (is("am") || is("pm")) {
            require_spelling(!afternoon_ && hour_);
            afternoon_ = is("pm");
        } else if (is("bc") || is("ad")) {
            require_spelling(!era_ && has_date());
            era_ = is("bc") ? Era::before_christ : Era::common;
        } else if (const std::int64_t month = month_of(word)) {
            if (at_date_separator()) {
                read_joined_date({month, 0});
            } else {
                add_part({month, 0});
            }
        } else if (find_calendar_word(weekday_words, word) != 0) {
            require_spelling((!has_date() || hour_) && !has_weekday_ && !is_digit(peek()));
            has_weekday_ = true;
        } else if (is("now") || is("today") || is("tomorrow") || is("yesterday")) {
            throw DataError("its meaning depends on when it is read; write the date out");
        } else {
            require_spelling(!word.empty() &&
                             (has_date() || has_month_and_day() || (part_count_ > 0 && hour_)));
            take_while([](char next) { return next != '\0' && next != ',' && !is_space(next); });
            read_zone(start.substr(0, start.size() - rest_.size()));
        }
    }

    void read_zone(std::string_view name) {
        for (const auto& [abbreviation, hours] : zone_abbreviations) {
            if (!equal_ignoring_case(name, abbreviation)) {
                continue;
            }
            // Release 18 asks the session's zone first.
            if (rules_.version >= PgVersion::v18 && rules_.zone &&
                rules_.zone->contradicts(name, hours * 3600)) {
                throw DataError("\"{}\" is ambiguous in the zone of --timezone; write the offset",
                                name);
            }
            set_offset(hours * 3600);
            return;
        }
        require_spelling(!moment_.offset && !moment_.zone);
        if (name.find('/') != std::string_view::npos) {
            moment_.zone = TimeZone::find(name);
        }
        if (!moment_.zone) {
            throw DataError(
                "unknown time zone \"{}\"; write an offset such as +02, or a name such as "
                "Europe/Berlin",
                name);
        }
    }

    /// Where the year, the month and the day stand.
    std::array<std::size_t, 3> field_places() const {
        const auto [first, second, third] = parts_;
        const DateOrder order = rules_.date_order;
        require_spelling(third.digits != 0 && (first.digits != 0 || second.digits != 0));
        if (year_comes_first_ || first.must_be_year()) {
            return {0, 1, 2};
        }
        const bool year_is_last = third.must_be_year();
        if (first.digits == 0) {
            require_spelling(year_is_last || order != DateOrder::year_first);
            return {2, 0, 1};
        }
        if (second.digits == 0 && (year_is_last || order == DateOrder::month_first)) {
            return {2, 1, 0};
        }
        if (order == DateOrder::year_first) {
            return {0, 1, 2};
        }
        if (order == DateOrder::day_first) {
            return {2, 1, 0};
        }
        // Unasked, the server's default order is used only where the other gives no other date.
        if (order == DateOrder::month_first ||
            (year_is_last && first.value <= 12 &&
             (second.value > 12 || first.value == second.value))) {
            return {2, 0, 1};
        }
        if (year_is_last && first.value > 12 && second.value <= 12) {
            throw DataError("the day seems to come before the month; set --datestyle DMY");
        }
        throw DataError(
            "the order of day, month and year is ambiguous; set --datestyle to DMY, MDY or YMD");
    }

    void settle_date() {
        require_spelling(has_date());
        const auto [year_place, month_place, day_place] = field_places();
        const DatePart year = parts_[year_place];
        if (parts_[month_place].must_be_year() || parts_[day_place].must_be_year()) {
            throw DataError("day, month and year are not in the expected order; see --datestyle");
        }
        moment_.month = parts_[month_place].value;
        moment_.day = parts_[day_place].value;
        if (era_ != Era::before_christ && !year.must_be_year()) {
            moment_.year = year.value + (year.value < 70 ? 2000 : 1900);
        } else if (year.value == 0) {
            throw DataError("there is no year 0");
        } else {
            moment_.year = era_ == Era::before_christ ? 1 - year.value : year.value;
        }
    }

    void settle_time() {
        std::int64_t hour = hour_.value_or(0);
        const bool impossible = hour > (afternoon_ ? 12 : 24);
        if (afternoon_) {
            hour = hour % 12 + (*afternoon_ ? 12 : 0);
        }
        if (!impossible) {
            moment_.seconds += hour * 3600;
        }
        if (impossible ||
            moment_.microseconds > (seconds_per_day - moment_.seconds) * microseconds_per_second) {
            throw DataError("there is no such time of day");
        }
    }

    enum class Era : std::uint8_t { before_christ, common };

    std::string_view rest_;
    const InputRules& rules_;
    SpelledMoment moment_;
    std::array<DatePart, 3> parts_;
    std::size_t part_count_ = 0;
    bool year_comes_first_ = false;
    bool has_weekday_ = false;
    std::optional<std::int64_t> hour_;
    std::optional<bool> afternoon_;
    std::optional<Era> era_;
};

}  // namespace

SpelledMoment read_spelled_moment(std::string_view text, const InputRules& rules) {
    require_spelling(text.size() <= 120);  // The server's buffer is a little larger.
    return MomentReader(text, rules).read();
}

SpelledMoment read_spelled_time(std::string_view text, const InputRules& rules) {
    try {
        require_spelling(text.size() <= 120);
        return MomentReader(text, rules).read_time_alone();
    } catch (const DataError&) {
        throw DataError("not a time of day such as 14:30:00, 2:30 pm or 14:30:00.5+02");
    }
}

}  // namespace walkit
