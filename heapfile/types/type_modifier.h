// What the types pack into a modifier (atttypmod). A negative one means that there is none.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace walkit {

/// varchar, char and numeric store their modifier increased by this.
inline constexpr std::int32_t modifier_bias = 4;

/// The two numbers of numeric(precision, scale).
struct NumericLimits {
    std::int32_t precision;
    std::int32_t scale;

    static constexpr std::optional<NumericLimits> of(std::int32_t modifier) {
        if (modifier < modifier_bias) {
            return std::nullopt;
        }
        const std::int32_t packed = modifier - modifier_bias;
        return NumericLimits{packed >> 16,
                             (packed & 0x3FF) - (packed & 0x400)};  // 11 bits, signed.
    }
    constexpr std::int32_t packed() const {
        return (precision << 16 | (scale & 0x7FF)) + modifier_bias;
    }
};

/// The fields and the digits of "interval day to second(3)".
struct IntervalLimits {
    enum Unit : std::int32_t {
        month = 1 << 1,
        year = 1 << 2,
        day = 1 << 3,
        hour = 1 << 10,
        minute = 1 << 11,
        second = 1 << 12,
        all = 0x7FFF,
    };

    std::int32_t fields = all;
    std::int32_t digits = -1;

    static constexpr IntervalLimits of(std::int32_t modifier) {
        return modifier < 0 ? IntervalLimits{}
                            : IntervalLimits{modifier >> 16, static_cast<std::int16_t>(modifier)};
    }
    constexpr std::int32_t packed() const { return fields << 16 | (digits & 0xFFFF); }

    constexpr Unit smallest() const {
        for (const Unit unit : {second, minute, hour, day, month}) {
            if ((fields & unit) != 0) {
                return unit;
            }
        }
        return year;
    }
};

struct IntervalFieldsName {
    std::string_view name;
    std::int32_t fields;
};

inline constexpr auto interval_fields_names = [] {
    using enum IntervalLimits::Unit;
    return std::array<IntervalFieldsName, 14>{{
        {"interval", all},
        {"interval year", year},
        {"interval month", month},
        {"interval day", day},
        {"interval hour", hour},
        {"interval minute", minute},
        {"interval second", second},
        {"interval year to month", year | month},
        {"interval day to hour", day | hour},
        {"interval day to minute", day | hour | minute},
        {"interval day to second", day | hour | minute | second},
        {"interval hour to minute", hour | minute},
        {"interval hour to second", hour | minute | second},
        {"interval minute to second", minute | second},
    }};
}();

/// Keeps that many digits of a second; halves go away from zero. It must not overflow.
constexpr std::int64_t round_microseconds(std::int64_t microseconds, std::int32_t digits) {
    std::int64_t step = 1;
    for (; digits >= 0 && digits < 6; ++digits) {
        step *= 10;
    }
    return step == 1 ? microseconds
                     : (microseconds + (microseconds < 0 ? -step : step) / 2) / step * step;
}

}  // namespace walkit
