// Reads a time as people type it. The C library does the calendar and the zones.
#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <ctime>
#include <span>
#include <vector>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"
#include "heapfile/base/timestamp.h"

namespace walkit {
namespace {

// Day and month as two bare numbers before the year are left out: they could be either way round.
constexpr std::array date_patterns{
    "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d %b %Y",     "%d-%b-%Y",    "%b %d, %Y",
    "%b %d %Y", "%Y-%b-%d", "%Y %b %d", "%a, %d %b %Y", "%a %d %b %Y", "%Y%m%d",
};
constexpr std::array clock_patterns{"%I:%M:%S %p", "%I:%M %p", "%H:%M:%S", "%H:%M", "%H%M%S"};

constexpr int earliest_year = 1970;
/// The server's bound on a zone's offset.
constexpr long offset_limit = 16L * 3600;

class TimeParser {
public:
    explicit TimeParser(std::string_view text) : text_(text), rest_(text_.c_str()) {}

    Timestamp parse() {
        skip(" \t'\"");
        read_date();
        skip(" ,Tt_");
        // After the minutes, ".5" could be half a minute or half a second.
        if (const auto clock = read_any(clock_patterns, std::string_view("143000").size());
            clock && std::ranges::count(*clock, ':') != 1) {
            read_fraction();
        }
        skip(" ");
        std::string zone = rest_;
        zone.erase(zone.find_last_not_of(" \t\r\n'\"") + 1);
        std::tm normalised = parts_;
        const std::time_t as_if_utc = timegm(&normalised);
        if (normalised.tm_mon != parts_.tm_mon) {
            fail("the month has no such day");
        }
        return Timestamp{raw(from_unix_seconds(as_if_utc - zone_offset(zone, as_if_utc))) +
                         microseconds_};
    }

private:
    [[noreturn]] void fail(std::string_view cause) const {
        throw UsageError("cannot read the time \"{}\": {}", text_, cause);
    }

    void skip(std::string_view characters) {
        while (characters.find(*rest_) != std::string_view::npos) {
            ++rest_;
        }
    }

    /// Returns the text read. Digits with no separator must be `bare_length` many: 2024111 could
    /// be in January or in November.
    std::optional<std::string_view> read_any(std::span<const char* const> patterns,
                                             std::size_t bare_length) {
        for (const char* pattern : patterns) {
            std::tm attempt = parts_;
            const char* const end = strptime(rest_, pattern, &attempt);
            if (end == nullptr || attempt.tm_year + 1900 < earliest_year || is_digit(*end)) {
                continue;
            }
            const std::string_view taken(rest_, end);
            if (taken.size() == bare_length || !std::ranges::all_of(taken, is_digit)) {
                parts_ = attempt;
                rest_ = end;
                return taken;
            }
        }
        return std::nullopt;
    }

    void read_date() {
        if (!read_any(date_patterns, std::string_view("20240301").size())) {
            fail(
                "start with a date whose order is certain, as in 2024-03-01 14:30:00 or "
                "1 Mar 2024 14:30");
        }
    }

    void read_fraction() {
        if (*rest_ != '.' && *rest_ != ',') {
            return;
        }
        ++rest_;
        for (std::int64_t unit = 100'000; is_digit(*rest_); unit /= 10, ++rest_) {
            microseconds_ += (*rest_ - '0') * unit;
        }
    }

    /// Seconds east of Greenwich.
    long zone_offset(std::string zone, std::time_t as_if_utc) const {
        std::transform(zone.begin(), zone.end(), zone.begin(),
                       [](unsigned char letter) { return std::toupper(letter); });
        if (zone == "UTC" || zone == "GMT") {
            return 0;
        }
        std::tm numeric{};
        const char* const end = strptime(zone.c_str(), "%z", &numeric);
        if (end != nullptr && *end == '\0' && std::abs(numeric.tm_gmtoff) < offset_limit) {
            return numeric.tm_gmtoff;
        }
        if (!zone.empty() && !is_letter(zone.front())) {
            fail(fmt::format(R"("{}" is not understood; write the time as in 14:30:00.5+01:00)",
                             zone));
        }
        return local_offset(zone, as_if_utc);
    }

    /// Near a change of the clocks a local time has two meanings, or none.
    long local_offset(const std::string& abbreviation, std::time_t as_if_utc) const {
        constexpr std::time_t day = 86'400;
        std::vector<long> offsets;
        for (const std::time_t nearby : {as_if_utc - day, as_if_utc + day}) {
            std::tm local{};
            localtime_r(&nearby, &local);
            const long offset = local.tm_gmtoff;
            const std::time_t meant = as_if_utc - offset;
            localtime_r(&meant, &local);
            if (local.tm_gmtoff == offset &&
                (abbreviation.empty() || abbreviation == local.tm_zone)) {
                offsets.push_back(offset);
            }
        }
        if (offsets.empty() && !abbreviation.empty()) {
            fail(
                fmt::format("\"{}\" is not this machine's time zone at that date; give an offset "
                            "such as +01:00, or set TZ",
                            abbreviation));
        }
        if (offsets.empty() || offsets.front() != offsets.back()) {
            fail("the local clocks were changed at that hour; add an offset such as +01:00");
        }
        return offsets.front();
    }

    std::string text_;
    const char* rest_;
    std::tm parts_{};
    std::int64_t microseconds_ = 0;
};

}  // namespace

Timestamp parse_time(std::string_view text) {
    tzset();
    return TimeParser(text).parse();
}

}  // namespace walkit
