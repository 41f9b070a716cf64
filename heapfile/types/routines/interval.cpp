// interval. It is printed in the style "postgres", and read in that style, in the verbose one and
// in ISO 8601's with designators.
#include <algorithm>
#include <cmath>
#include <utility>

#include "heapfile/types/routines/clock_text.h"
#include "heapfile/types/routines/support.h"
#include "heapfile/types/time/date_spelling.h"
#include "heapfile/types/type_modifier.h"

namespace walkit {
namespace {

struct StoredInterval {
    std::int64_t microseconds = 0;
    std::int32_t days = 0;
    std::int32_t months = 0;

    /// For comparison, a month has 30 days and a day 24 hours.
    __int128_t length() const {
        return (__int128_t{months} * 30 + days) * microseconds_per_day + microseconds;
    }
    friend bool operator==(const StoredInterval&, const StoredInterval&) = default;
};

// From release 17.
constexpr StoredInterval endless_future{INT64_MAX, INT32_MAX, INT32_MAX};
constexpr StoredInterval endless_past{INT64_MIN, INT32_MIN, INT32_MIN};

constexpr std::int64_t microseconds_per_minute = 60 * microseconds_per_second;
constexpr std::int64_t microseconds_per_hour = 60 * microseconds_per_minute;

void output_interval(const Type& type, Bytes payload, TextBuffer& out) {
    const auto interval = load<StoredInterval>(payload.data());
    if (type.version >= PgVersion::v17 &&
        (interval == endless_future || interval == endless_past)) {
        out.put(interval.days < 0 ? "-infinity" : "infinity");
        return;
    }
    std::int64_t previous = 0;
    // A part shows a plus sign only after a negative one.
    const auto start_part = [&](std::int64_t amount) {
        out.put(previous != 0 ? " " : "", amount < 0 ? "-" : previous < 0 ? "+" : "");
        previous = amount;
        return amount < 0 ? 0 - static_cast<std::uint64_t>(amount)
                          : static_cast<std::uint64_t>(amount);
    };
    const auto put_part = [&](std::int64_t amount, std::string_view unit) {
        if (amount != 0) {
            out.put(start_part(amount), unit, amount == 1 ? "" : "s");
        }
    };
    put_part(interval.months / 12, " year");
    put_part(interval.months % 12, " mon");
    put_part(interval.days, " day");
    if (interval.microseconds != 0 || previous == 0) {
        const std::uint64_t clock = start_part(interval.microseconds);
        out.keep_until(write_clock(out.room_for(clock_room), clock));
    }
}

enum class IntervalUnit : std::uint8_t {
    microsecond,
    millisecond,
    second,
    minute,
    hour,
    day,
    week,
    month,
    year,
    decade,
    century,
    millennium,
};

struct IntervalUnitRow {
    std::string_view words;  ///< With a blank on both sides of each.
    std::int64_t size;       ///< In microseconds, days or months.
};

/// In the order of IntervalUnit.
constexpr std::array<IntervalUnitRow, 12> interval_units{{
    {" us usec usecs usecond useconds microsecond microseconds ", 1},
    {" ms msec msecs msecond mseconds millisecond milliseconds ", 1000},
    {" s sec secs second seconds ", microseconds_per_second},
    {" m min mins minute minutes ", microseconds_per_minute},
    {" h hr hrs hour hours ", microseconds_per_hour},
    {" d day days ", 1},
    {" w week weeks ", 7},
    {" mon mons month months ", 1},
    {" y yr yrs year years ", 12},
    {" dec decs decade decades ", 120},
    {" c cent century centuries ", 1200},
    {" mil mils millennium millennia ", 12000},
}};

struct SpelledAmount {
    std::int64_t sign = 1;
    std::int64_t whole = 0;
    double fraction = 0;
};

class IntervalReader {
public:
    IntervalReader(std::string_view text, IntervalLimits limits, PgVersion version)
        : in_(text,
              "not an interval that walkit reads; write it like 1 year 2 mons 3 days 04:05:06 or "
              "P1Y2M3DT4H5M6S"),
          limits_(limits),
          version_(version) {}

    StoredInterval read() {
        in_.require(in_.rest().size() <= 200);  // The server's buffer is a little larger.
        if (in_.take('P')) {
            read_designators();
        } else {
            read_words();
        }
        in_.require(given_ != 0);
        return total_;
    }

private:
    using Unit = IntervalUnit;

    static void require_fit(bool fits) {
        if (!fits) {
            throw DataError("out of range");
        }
    }

    template <class Field>
    static void add_to(Field& field, std::int64_t count, std::int64_t size) {
        Field product = 0;
        require_fit(!__builtin_mul_overflow(count, size, &product) &&
                    !__builtin_add_overflow(field, product, &field));
    }

    /// Each unit may be given once.
    void note_units(Unit first, Unit last) {
        const unsigned units = (2U << raw(last)) - (1U << raw(first));
        in_.require((given_ & units) == 0);
        given_ |= units;
    }

    double take_fraction() {
        const char* const point = in_.rest().data();
        double fraction = 0;
        if (in_.take('.')) {
            in_.require(!in_.take_while(is_digit).empty());
            std::from_chars(point, in_.rest().data(), fraction);
        }
        return fraction;
    }

    std::int64_t take_whole() {
        in_.require(is_digit(in_.peek()));
        const auto whole = static_cast<std::int64_t>(in_.take_number<std::uint64_t>());
        // Before release 15 each number had 32 bits.
        require_fit(whole >= 0 && (version_ >= PgVersion::v15 || whole <= 0x80000000));
        return whole;
    }

    SpelledAmount take_amount() {
        SpelledAmount amount;
        const bool has_sign = in_.peek() == '-' || in_.peek() == '+';
        amount.sign = has_sign && in_.next() == '-' ? -1 : 1;
        amount.whole = in_.peek() == '.' && !has_sign ? 0 : take_whole();
        require_fit(version_ >= PgVersion::v15 || amount.sign * amount.whole <= INT32_MAX);
        amount.fraction = take_fraction();
        return amount;
    }

    void add_microseconds(std::int64_t sign, double microseconds) {
        if (std::abs(microseconds - std::floor(microseconds) - 0.5) < 0.01) {
            throw DataError("releases differ on how half a microsecond is rounded");
        }
        add_to(total_.microseconds, sign, std::llrint(microseconds));
    }

    void add(SpelledAmount amount, Unit unit) {
        const bool has_small_units = unit == Unit::second && amount.fraction != 0;
        note_units(has_small_units ? Unit::microsecond : unit, unit);
        const std::int64_t size = interval_units[raw(unit)].size;
        double rest = amount.fraction * static_cast<double>(size);
        if (unit < Unit::day) {
            add_to(total_.microseconds, amount.sign * amount.whole, size);
            add_microseconds(amount.sign, rest);
            return;
        }
        if (unit >= Unit::month) {
            if (amount.fraction * 4 != std::floor(amount.fraction * 4)) {
                throw DataError("releases differ on such a fraction of a month or a year");
            }
            add_to(total_.months, amount.sign * amount.whole, size);
            add_to(total_.months, amount.sign, static_cast<std::int64_t>(rest));
            rest = unit == Unit::month ? rest * 30 : 0;
        } else {
            add_to(total_.days, amount.sign * amount.whole, size);
        }
        add_to(total_.days, amount.sign, static_cast<std::int64_t>(rest));
        add_microseconds(amount.sign, (rest - std::floor(rest)) * microseconds_per_day);
    }

    void read_designators() {
        for (bool in_time = false; !in_.at_end();) {
            in_time = in_time || in_.take('T');
            in_.require(in_.peek() != '+');
            const SpelledAmount amount = take_amount();
            in_.require(amount.whole < 1'000'000'000'000'000);  // The server reads it as a double.
            const std::size_t place = std::string_view(in_time ? "SMH" : "DWMY").find(in_.next());
            in_.require(place != std::string_view::npos);
            add(amount, static_cast<Unit>(raw(in_time ? Unit::second : Unit::day) + place));
        }
    }

    void read_clock(SpelledAmount first) {
        in_.require(first.fraction == 0);
        note_units(Unit::microsecond, Unit::hour);
        std::array<std::int64_t, 3> parts{first.whole, take_whole(), 0};
        if (in_.take(':')) {
            parts[2] = take_whole();
        } else if (in_.peek() == '.' ||
                   limits_.fields == (IntervalLimits::minute | IntervalLimits::second)) {
            parts = {0, parts[0], parts[1]};
        }
        const double fraction = take_fraction();
        require_fit(parts[1] < 60 && parts[2] <= 60);
        std::int64_t size = parts[1] * microseconds_per_minute +
                            parts[2] * microseconds_per_second +
                            std::llrint(fraction * microseconds_per_second);
        add_to(size, parts[0], microseconds_per_hour);
        add_to(total_.microseconds, first.sign, size);
    }

    Unit unit_named(std::string_view word) const {
        const std::string wanted = " " + to_lower(word) + " ";
        for (std::size_t place = 0; place < interval_units.size(); ++place) {
            if (interval_units[place].words.find(wanted) != std::string_view::npos) {
                return static_cast<Unit>(place);
            }
        }
        in_.refuse();
    }

    /// What a number means that stands alone.
    Unit implied_unit() const {
        switch (limits_.smallest()) {
            case IntervalLimits::year:
                return Unit::year;
            case IntervalLimits::month:
                return Unit::month;
            case IntervalLimits::day:
                return Unit::day;
            case IntervalLimits::hour:
                return Unit::hour;
            case IntervalLimits::minute:
                return Unit::minute;
            default:
                return Unit::second;
        }
    }

    bool skip_gap() {
        return !in_.take_while([](char next) { return is_space(next) || next == ','; }).empty() ||
               in_.at_end();
    }

    bool at_clock() const {
        const std::size_t end = in_.rest().find_first_not_of("+-0123456789");
        return end != std::string_view::npos && in_.rest()[end] == ':';
    }

    /// Returns whether more amounts may follow.
    bool read_amount() {
        SpelledAmount amount = take_amount();
        if (in_.take(':')) {
            read_clock(amount);
            in_.require(skip_gap());
            return false;
        }
        if (amount.fraction == 0 && in_.take('-')) {
            const std::int64_t months = take_whole();
            in_.require(months < 12 && amount.whole <= INT32_MAX && skip_gap());
            add({amount.sign, amount.whole * 12 + months}, Unit::month);
            return true;
        }
        const bool has_gap = skip_gap();
        if (const std::string_view word = in_.take_while(is_letter); !word.empty()) {
            const Unit unit = unit_named(word);
            // Only these letters may run into the next number, as in 1h30m.
            in_.require(skip_gap() || (word.size() == 1 && is_digit(in_.peek()) &&
                                       unit != Unit::week && unit != Unit::century));
            add(amount, unit);
        } else {
            in_.require(has_gap && (at_clock() || (in_.at_end() && given_ == 0)));
            add(amount, in_.at_end() ? implied_unit() : Unit::day);
        }
        return true;
    }

    void read_words() {
        in_.skip_blanks();
        in_.take('@');
        in_.skip_blanks();
        for (bool more = true; more && !in_.at_end() && !is_letter(in_.peek());) {
            more = read_amount();
        }
        if (in_.take_word("ago")) {
            const StoredInterval forward = std::exchange(total_, {});
            add_to(total_.microseconds, -1, forward.microseconds);
            add_to(total_.days, -1, forward.days);
            add_to(total_.months, -1, forward.months);
        }
        in_.expect_end();
    }

    ValueScanner in_;
    IntervalLimits limits_;
    PgVersion version_;
    StoredInterval total_;
    unsigned given_ = 0;
};

/// Drops what is smaller than the column's smallest field.
void fit_interval(StoredInterval& interval, IntervalLimits limits) {
    const IntervalLimits::Unit smallest = limits.smallest();
    if (smallest == IntervalLimits::second) {
        constexpr std::int64_t most = INT64_MAX - microseconds_per_second;
        if (limits.digits >= 0 && limits.digits < 6 &&
            (interval.microseconds > most || interval.microseconds < -most)) {
            throw DataError("out of range");
        }
        interval.microseconds = round_microseconds(interval.microseconds, limits.digits);
    } else if (smallest == IntervalLimits::minute || smallest == IntervalLimits::hour) {
        interval.microseconds -=
            interval.microseconds %
            (smallest == IntervalLimits::hour ? microseconds_per_hour : microseconds_per_minute);
    } else {
        interval.microseconds = 0;
        interval.days = smallest == IntervalLimits::day ? interval.days : 0;
        interval.months -= smallest == IntervalLimits::year ? interval.months % 12 : 0;
    }
}

Bytes input_interval(const Type& type, std::string_view text, std::int32_t modifier,
                     const InputRules& /*rules*/, ByteVector& buffer) {
    const bool has_endless = type.version >= PgVersion::v17;
    if (const std::string_view word = trim(text); has_endless) {
        if (equal_ignoring_case(word, "infinity") || equal_ignoring_case(word, "+infinity")) {
            return keep_value(buffer, endless_future);
        }
        if (equal_ignoring_case(word, "-infinity")) {
            return keep_value(buffer, endless_past);
        }
    }
    const IntervalLimits limits = IntervalLimits::of(modifier);
    StoredInterval interval = IntervalReader(text, limits, type.version).read();
    if (has_endless && (interval == endless_future || interval == endless_past)) {
        throw DataError("out of range");
    }
    fit_interval(interval, limits);
    return keep_value(buffer, interval);
}

int compare_interval(const Type& type, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    return three_way(fixed_value<StoredInterval>(type, left).length(),
                     fixed_value<StoredInterval>(type, right).length());
}

std::uint64_t hash_interval(const Type& type, Bytes payload, std::uint64_t seed) {
    return hash_integer(
        static_cast<std::int64_t>(fixed_value<StoredInterval>(type, payload).length()), seed);
}

}  // namespace

const TypeRoutines interval_routines{output_interval, input_interval, compare_interval,
                                     hash_interval};

}  // namespace walkit
