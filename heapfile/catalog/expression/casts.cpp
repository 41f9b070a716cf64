#include <cmath>

#include "heapfile/catalog/expression/decimal.h"
#include "heapfile/catalog/expression/routines.h"

namespace walkit {
namespace routine {

std::optional<ByteVector> constant_operand(const Expression& operand) {
    Evaluation once;
    const Datum value = operand.is_constant() ? operand.evaluate(once) : std::nullopt;
    return value ? std::optional(ByteVector(value->begin(), value->end())) : std::nullopt;
}

bool is_float(const Type& type) {
    return type.oid == type_oid::float4 || type.oid == type_oid::float8;
}

bool is_text(const Type& type) {
    return type.oid == type_oid::text || type.oid == type_oid::varchar;
}

std::string output_of(const Type& type, Bytes payload) {
    TextBuffer text;
    type.output(payload, text);
    return std::string(text.view());
}

Bytes input_of(const Type& type, std::string_view text, std::int32_t modifier,
               const ExpressionSettings& settings, Evaluation& evaluation) {
    return evaluation.keep_copy(
        type.input(text, modifier, settings.rules, evaluation.new_buffer()));
}

Bytes keep_integer(std::int64_t value, const Type& type, Evaluation& evaluation) {
    require_integer_range(value, type);
    return evaluation.keep(value).first(type.layout.width);
}

double float_value(Bytes payload) {
    const std::int64_t bits = integer_value(payload);
    return payload.size() == sizeof(double) ? std::bit_cast<double>(bits)
                                            : std::bit_cast<float>(static_cast<std::int32_t>(bits));
}

Bytes keep_float(double value, const Type& type, Evaluation& evaluation) {
    if (type.oid == type_oid::float8) {
        return evaluation.keep(value);
    }
    const auto narrow = static_cast<float>(value);
    if (std::isinf(narrow) != std::isinf(value) || (narrow == 0) != (value == 0)) {
        throw DataError("{} is out of range for type real", value);
    }
    return evaluation.keep(narrow);
}

Bytes without_trailing_blanks(Bytes text) {
    return text.first(as_text(text).find_last_not_of(' ') + 1);
}

bool is_infinite_time(Bytes payload) {
    const std::int64_t value = integer_value(payload);
    return payload.size() == 4 ? value == INT32_MIN || value == INT32_MAX
                               : value == INT64_MIN || value == INT64_MAX;
}

const TimeZone& zone_of(const ExpressionSettings& settings) {
    if (!settings.zone) {
        throw UnsupportedExpression("it depends on the time zone, which --timezone would give");
    }
    return *settings.zone;
}

std::int64_t floor_divide(std::int64_t value, std::int64_t unit) {
    return value / unit - (value % unit < 0 ? 1 : 0);
}

std::int64_t to_local_time(std::int64_t instant, const TimeZone& zone) {
    return instant + zone.offset_at_instant(floor_divide(instant, 1'000'000)) * 1'000'000;
}

std::int64_t from_local_time(std::int64_t local, const TimeZone& zone) {
    return local - zone.offset_at(floor_divide(local, 1'000'000)) * 1'000'000;
}

Bytes keep_timestamp(std::int64_t microseconds, Evaluation& evaluation) {
    constexpr std::int64_t first_day = -2'451'545;  // 4714-11-24 BC.
    constexpr std::int64_t end_day = 106'751'983;   // 294277-01-01.
    const std::int64_t day = floor_divide(microseconds, microseconds_per_day);
    if (day < first_day || day >= end_day) {
        throw DataError("a timestamp is out of range");
    }
    return evaluation.keep(microseconds);
}

}  // namespace routine

namespace {

using Conversion = std::function<Datum(Bytes, Evaluation&)>;

Conversion conversion_of_integer(const Type& to, const ExpressionSettings& settings) {
    if (is_integer_type(to)) {
        return [&to](Bytes value, Evaluation& evaluation) {
            return routine::keep_integer(integer_value(value), to, evaluation);
        };
    }
    if (routine::is_float(to)) {
        return [&to](Bytes value, Evaluation& evaluation) {
            return to.oid == type_oid::float4
                       ? evaluation.keep(static_cast<float>(integer_value(value)))
                       : evaluation.keep(static_cast<double>(integer_value(value)));
        };
    }
    if (to.oid == type_oid::boolean) {
        return
            [](Bytes value, Evaluation& /*evaluation*/) { return truth_value(!all_zero(value)); };
    }
    if (to.oid != type_oid::numeric) {
        return nullptr;
    }
    return [&to, &settings](Bytes value, Evaluation& evaluation) {
        return routine::input_of(to, std::to_string(integer_value(value)), -1, settings,
                                 evaluation);
    };
}

Conversion conversion_of_float(const Type& to, const ExpressionSettings& settings) {
    if (routine::is_float(to)) {
        return [&to](Bytes value, Evaluation& evaluation) {
            return routine::keep_float(routine::float_value(value), to, evaluation);
        };
    }
    if (is_integer_type(to)) {
        return [&to](Bytes value, Evaluation& evaluation) {
            const double whole = std::rint(routine::float_value(value));
            if (!(whole >= -0x1p63 && whole < 0x1p63)) {
                throw DataError("{} is out of range for type {}", whole, to.sql_name());
            }
            return routine::keep_integer(static_cast<std::int64_t>(whole), to, evaluation);
        };
    }
    if (to.oid != type_oid::numeric) {
        return nullptr;
    }
    // The server keeps only the digits that the type is sure to hold.
    return [&to, &settings](Bytes value, Evaluation& evaluation) {
        const double number = routine::float_value(value);
        const std::string text =
            std::isnan(number) ? "NaN" : fmt::format("{:.{}g}", number, value.size() == 4 ? 6 : 15);
        return routine::input_of(to, text, -1, settings, evaluation);
    };
}

Conversion conversion_of_numeric(const Type& from, const Type& to,
                                 const ExpressionSettings& settings) {
    if (!routine::is_float(to) && !is_integer_type(to)) {
        return nullptr;
    }
    return [&from, &to, &settings](Bytes value, Evaluation& evaluation) {
        const std::string text = routine::output_of(from, value);
        return routine::input_of(to, is_integer_type(to) ? round_decimal(text, 0) : text, -1,
                                 settings, evaluation);
    };
}

bool is_point_in_time(const Type& type) {
    return type.oid == type_oid::date || type.oid == type_oid::timestamp ||
           type.oid == type_oid::timestamptz;
}

Conversion conversion_of_time(const Type& from, const Type& to,
                              const ExpressionSettings& settings) {
    using routine::microseconds_per_day;
    if (!is_point_in_time(to) && to.oid != type_oid::time) {
        return nullptr;
    }
    const bool needs_zone = from.oid == type_oid::timestamptz || to.oid == type_oid::timestamptz;
    const TimeZone* zone = needs_zone ? &routine::zone_of(settings) : nullptr;
    return [&from, &to, zone](Bytes value, Evaluation& evaluation) -> Datum {
        std::int64_t time = integer_value(value);
        if (routine::is_infinite_time(value)) {
            if (to.oid == type_oid::time) {
                return std::nullopt;
            }
            return to.oid == type_oid::date
                       ? evaluation.keep<std::int32_t>(time < 0 ? INT32_MIN : INT32_MAX)
                       : evaluation.keep<std::int64_t>(time < 0 ? INT64_MIN : INT64_MAX);
        }
        if (from.oid == type_oid::date &&
            __builtin_mul_overflow(time, microseconds_per_day, &time)) {
            throw DataError("a date is out of range for a timestamp");
        }
        routine::keep_timestamp(time, evaluation);
        time = from.oid == type_oid::timestamptz ? routine::to_local_time(time, *zone) : time;
        const std::int64_t day = routine::floor_divide(time, microseconds_per_day);
        if (to.oid == type_oid::date) {
            return evaluation.keep(static_cast<std::int32_t>(day));
        }
        if (to.oid == type_oid::time) {
            return evaluation.keep(time - day * microseconds_per_day);
        }
        return routine::keep_timestamp(
            to.oid == type_oid::timestamptz ? routine::from_local_time(time, *zone) : time,
            evaluation);
    };
}

Conversion find_conversion(const Type& from, const Type& to, const ExpressionSettings& settings) {
    if (is_integer_type(from)) {
        return conversion_of_integer(to, settings);
    }
    if (routine::is_float(from)) {
        return conversion_of_float(to, settings);
    }
    if (from.oid == type_oid::numeric) {
        return conversion_of_numeric(from, to, settings);
    }
    if (is_point_in_time(from)) {
        return conversion_of_time(from, to, settings);
    }
    if (from.oid == type_oid::bpchar && routine::is_text(to)) {
        return [](Bytes value, Evaluation& /*evaluation*/) {
            return routine::without_trailing_blanks(value);
        };
    }
    if (from.oid == type_oid::boolean && to.oid == type_oid::int4) {
        return [](Bytes value, Evaluation& evaluation) {
            return evaluation.keep<std::int32_t>(all_zero(value) ? 0 : 1);
        };
    }
    if (from.oid == type_oid::boolean && routine::is_text(to)) {
        return [](Bytes value, Evaluation& /*evaluation*/) {
            return as_bytes(all_zero(value) ? "false" : "true");
        };
    }
    return nullptr;
}

}  // namespace

Expression cast_expression(Expression operand, const Type& target,
                           const ExpressionSettings& settings) {
    const Type& source = *operand.type;
    if (source.oid == target.oid) {
        return operand;
    }
    Conversion conversion = find_conversion(source, target, settings);
    if (!conversion) {
        throw UnsupportedExpression("it casts {} to {}", source.sql_name(), target.sql_name());
    }
    const bool is_serial = operand.is_serial && is_integer_type(target);
    Expression result = Expression::strict(std::move(operand), target, std::move(conversion));
    result.is_serial = is_serial;
    return result;
}

Expression cast_through_text(Expression operand, const Type& target, std::int32_t modifier,
                             const ExpressionSettings& settings) {
    const Type& source = *operand.type;
    if (!source.can(TypeOperation::output) || !target.can(TypeOperation::input)) {
        throw UnsupportedExpression("it casts {} to {}", source.sql_name(), target.sql_name());
    }
    return Expression::strict(
        std::move(operand), target,
        [&source, &target, modifier, &settings](Bytes value, Evaluation& evaluation) {
            return routine::input_of(target, routine::output_of(source, value), modifier, settings,
                                     evaluation);
        });
}

Expression current_time_expression(const Type& timestamptz, const ExpressionSettings& settings) {
    if (!settings.now) {
        throw UnsupportedExpression("it depends on the time");
    }
    return Expression::constant(timestamptz, bytes_of(*settings.now));
}

}  // namespace walkit
