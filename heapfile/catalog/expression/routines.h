// The server's casts, operators and functions that walkit can compute. Each builder here throws
// UnsupportedExpression for the others.
#pragma once

#include "heapfile/catalog/expression/expression.h"
#include "heapfile/types/collation.h"

namespace walkit {

/// What a session and its transaction would decide. Expressions borrow it.
struct ExpressionSettings {
    InputRules rules;
    /// Without it, whatever asks for the time is not supported.
    std::optional<Timestamp> now;
    /// Without it, the same goes for casts between local and absolute times.
    std::optional<TimeZone> zone;
};

/// An operator or a function with its operands.
struct RoutineCall {
    std::string name;
    std::vector<Expression> operands;
    const Type& result;
    const ExpressionSettings& settings;
    /// The collation that it works under. Not asked for where only equality matters.
    std::function<const Collation*()> collation;
    /// The same for one that folds letter case, which is known only under the database's.
    std::function<const Collation*()> cases;
};

Expression cast_expression(Expression operand, const Type& target,
                           const ExpressionSettings& settings);
/// The target type's input of the operand's output, which also applies a modifier.
Expression cast_through_text(Expression operand, const Type& target, std::int32_t modifier,
                             const ExpressionSettings& settings);
Expression current_time_expression(const Type& timestamptz, const ExpressionSettings& settings);

bool is_comparison_name(std::string_view name);
Expression operator_expression(RoutineCall call);
Expression function_expression(RoutineCall call);

/// For the builders.
namespace routine {

inline constexpr std::int64_t microseconds_per_day = 86'400'000'000;

/// The value of an operand that is a constant and not NULL.
std::optional<ByteVector> constant_operand(const Expression& operand);
bool is_float(const Type& type);
/// text or varchar.
bool is_text(const Type& type);
std::string output_of(const Type& type, Bytes payload);
Bytes input_of(const Type& type, std::string_view text, std::int32_t modifier,
               const ExpressionSettings& settings, Evaluation& evaluation);
Bytes keep_integer(std::int64_t value, const Type& type, Evaluation& evaluation);
double float_value(Bytes payload);
/// Throws DataError if a real cannot hold it.
Bytes keep_float(double value, const Type& type, Evaluation& evaluation);
Bytes without_trailing_blanks(Bytes text);
/// Of a date, a timestamp or a timestamptz.
bool is_infinite_time(Bytes payload);
const TimeZone& zone_of(const ExpressionSettings& settings);
/// These two take and give microseconds that are not infinite.
std::int64_t to_local_time(std::int64_t instant, const TimeZone& zone);
std::int64_t from_local_time(std::int64_t local, const TimeZone& zone);
/// Throws DataError for what is not in the range of timestamps.
Bytes keep_timestamp(std::int64_t microseconds, Evaluation& evaluation);
std::int64_t floor_divide(std::int64_t value, std::int64_t unit);

}  // namespace routine

}  // namespace walkit
