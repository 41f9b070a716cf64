#include <cctz/civil_time.h>

#include <algorithm>
#include <cmath>

#include "heapfile/base/cursor.h"
#include "heapfile/catalog/expression/decimal.h"
#include "heapfile/catalog/expression/regular_expression.h"
#include "heapfile/catalog/expression/routines.h"
#include "heapfile/types/jsonb.h"

namespace walkit {
namespace {

using BinaryFunction = std::function<Datum(Bytes, Bytes, Evaluation&)>;

[[noreturn]] void refuse_operator(const RoutineCall& call) {
    throw UnsupportedExpression("it uses the operator {} on {}", call.name,
                                call.operands.back().type->sql_name());
}

/// Operands of two types are compared in the wider one.
void widen_for_comparison(RoutineCall& call) {
    const auto rank = [&](const Type& type) {
        static constexpr std::array ladder{
            type_oid::int2,   type_oid::int4, type_oid::int8,      type_oid::float4,
            type_oid::float8, type_oid::date, type_oid::timestamp, type_oid::timestamptz};
        const auto* const found = std::ranges::find(ladder, type.oid);
        if (found == ladder.end()) {
            refuse_operator(call);
        }
        return found;
    };
    const Type& left = *call.operands[0].type;
    const Type& right = *call.operands[1].type;
    if (left.oid != right.oid) {
        const Type& wider = rank(left) < rank(right) ? right : left;
        for (Expression& operand : call.operands) {
            operand = cast_expression(std::move(operand), wider, call.settings);
        }
    }
}

BinaryFunction comparison_function(RoutineCall& call) {
    widen_for_comparison(call);
    const Type& type = *call.operands[0].type;
    if (!type.can(TypeOperation::comparison)) {
        refuse_operator(call);
    }
    const auto has = [&](char sign) { return call.name.find(sign) != std::string::npos; };
    const std::array verdicts{has('<'), has('='), has('>')};
    // The strings in it are ordered by a collation that the expression does not name.
    if (type.oid == type_oid::jsonb && verdicts[0] != verdicts[2]) {
        refuse_operator(call);
    }
    const bool only_equality =
        verdicts[0] == verdicts[2] && (routine::is_text(type) || type.oid == type_oid::bpchar);
    const TextOrder* collation = only_equality ? nullptr : call.collation();
    return [&type, verdicts, collation](Bytes left, Bytes right, Evaluation& /*evaluation*/) {
        const int order = type.compare(left, right, collation);
        return truth_value(order < 0 ? verdicts[0] : verdicts[order == 0 ? 1 : 2]);
    };
}

std::int64_t calculate_integer(std::int64_t left, char operation, std::int64_t right) {
    if (operation == '/' || operation == '%') {
        if (right == 0) {
            throw DataError("division by zero");
        }
        if (right == -1) {
            return operation == '%' ? 0 : calculate_integer(0, '-', left);
        }
        return operation == '/' ? left / right : left % right;
    }
    std::int64_t result = 0;
    if (operation == '+'   ? __builtin_add_overflow(left, right, &result)
        : operation == '-' ? __builtin_sub_overflow(left, right, &result)
                           : __builtin_mul_overflow(left, right, &result)) {
        throw DataError("{} {} {} is out of range", left, operation, right);
    }
    return result;
}

double calculate_float(double left, char operation, double right, PgVersion version) {
    // Release 13 has no quotient for NaN by zero, or for a number by infinity.
    const bool is_strict = operation == '/' && version < PgVersion::v14;
    if (operation == '/' && right == 0 && (is_strict || !std::isnan(left))) {
        throw DataError("division by zero");
    }
    const double sum = operation == '+' ? left + right : left - right;
    const double product = operation == '*' ? left * right : left / right;
    const bool adds = operation == '+' || operation == '-';
    const double result = adds ? sum : product;
    if (std::isfinite(left) && (is_strict || std::isfinite(right)) &&
        (std::isinf(result) || (!adds && result == 0 && left != 0 && right != 0))) {
        throw DataError("{} {} {} is out of range", left, operation, right);
    }
    return result;
}

/// Months, days and the rest are added one after the other, the first two in local time.
Bytes add_interval(Bytes start, Bytes interval, std::int64_t sign, const TimeZone* zone,
                   Evaluation& evaluation) {
    using routine::microseconds_per_day;
    Cursor in(interval);
    const auto rest = in.read<std::int64_t>();
    const std::int64_t days = sign * in.read<std::int32_t>();
    const std::int64_t months = sign * in.read<std::int32_t>();
    if (rest == INT64_MIN || rest == INT64_MAX) {
        throw DataError("walkit does not calculate with an infinite interval");
    }
    if (routine::is_infinite_time(start)) {
        return start;
    }
    std::int64_t time = integer_value(start);
    const auto move_day = [&](auto moved) {
        routine::keep_timestamp(time, evaluation);
        const cctz::civil_day epoch(2000, 1, 1);
        time = zone != nullptr ? routine::to_local_time(time, *zone) : time;
        const cctz::civil_day day = epoch + routine::floor_divide(time, microseconds_per_day);
        time = calculate_integer(time, '+',
                                 calculate_integer(moved(day) - day, '*', microseconds_per_day));
        routine::keep_timestamp(time, evaluation);
        time = zone != nullptr ? routine::from_local_time(time, *zone) : time;
    };
    if (months != 0) {
        move_day([&](cctz::civil_day day) {
            const cctz::civil_month month = cctz::civil_month(day) + months;
            return std::min(cctz::civil_day(month) + (day.day() - 1),
                            cctz::civil_day(month + 1) - 1);
        });
    }
    if (days != 0) {
        move_day([&](cctz::civil_day day) { return day + days; });
    }
    return routine::keep_timestamp(calculate_integer(time, '+', sign * rest), evaluation);
}

BinaryFunction time_arithmetic(const RoutineCall& call, char operation) {
    const Oid left_type = call.operands[0].type->oid;
    const Oid right_type = call.operands[1].type->oid;
    if (left_type == type_oid::date &&
        (right_type == type_oid::int4 || right_type == type_oid::date)) {
        return [operation, of_dates = right_type == type_oid::date](Bytes left, Bytes right,
                                                                    Evaluation& evaluation) {
            if (of_dates && (routine::is_infinite_time(left) || routine::is_infinite_time(right))) {
                throw DataError("an infinite date cannot be subtracted");
            }
            if (routine::is_infinite_time(left)) {
                return left;
            }
            const std::int64_t days =
                calculate_integer(integer_value(left), operation, integer_value(right));
            if (!of_dates && (days < -2'451'545 || days >= 2'145'031'949)) {
                throw DataError("a date is out of range");
            }
            return evaluation.keep(static_cast<std::int32_t>(days));
        };
    }
    if ((left_type != type_oid::timestamp && left_type != type_oid::timestamptz) ||
        right_type != type_oid::interval) {
        refuse_operator(call);
    }
    const TimeZone* zone =
        left_type == type_oid::timestamptz ? &routine::zone_of(call.settings) : nullptr;
    return [operation, zone](Bytes left, Bytes right, Evaluation& evaluation) {
        return add_interval(left, right, operation == '-' ? -1 : 1, zone, evaluation);
    };
}

BinaryFunction arithmetic_function(const RoutineCall& call, char operation) {
    const Type& result = call.result;
    const auto all_are = [&](bool (*is_kind)(const Type&)) {
        return is_kind(result) && is_kind(*call.operands[0].type) &&
               is_kind(*call.operands[1].type);
    };
    if (all_are(is_integer_type)) {
        return [&result, operation](Bytes left, Bytes right, Evaluation& evaluation) {
            return routine::keep_integer(
                calculate_integer(integer_value(left), operation, integer_value(right)), result,
                evaluation);
        };
    }
    // A double has enough digits for the result on two reals to be rounded as theirs would be.
    if (all_are(routine::is_float)) {
        return [&result, operation, version = call.settings.rules.version](Bytes left, Bytes right,
                                                                           Evaluation& evaluation) {
            return routine::keep_float(calculate_float(routine::float_value(left), operation,
                                                       routine::float_value(right), version),
                                       result, evaluation);
        };
    }
    if (all_are([](const Type& type) { return type.oid == type_oid::numeric; })) {
        return [&result, operation, &settings = call.settings](Bytes left, Bytes right,
                                                               Evaluation& evaluation) {
            const std::string text = calculate_decimal(routine::output_of(result, left), operation,
                                                       routine::output_of(result, right));
            return routine::input_of(result, text, -1, settings, evaluation);
        };
    }
    return time_arithmetic(call, operation);
}

bool matches_like_pattern(std::string_view text, std::string_view pattern, CharacterWidth width) {
    // After a mismatch, the last % takes one more character.
    std::optional<std::pair<std::string_view, std::string_view>> retry;
    const auto skip_character = [&](std::string_view& rest) {
        rest.remove_prefix(std::max<std::size_t>(text_prefix(rest, 1, width).bytes, 1));
    };
    while (!text.empty()) {
        if (pattern == "\\") {
            throw DataError("a LIKE pattern ends with its escape character");
        }
        const std::size_t literal = pattern.starts_with('\\') ? 1 : 0;
        if (pattern.starts_with('%')) {
            pattern.remove_prefix(1);
            retry = {text, pattern};
        } else if (pattern.starts_with('_')) {
            pattern.remove_prefix(1);
            skip_character(text);
        } else if (!pattern.empty() && pattern[literal] == text.front()) {
            pattern.remove_prefix(literal + 1);
            text.remove_prefix(1);
        } else if (retry) {
            skip_character(retry->first);
            std::tie(text, pattern) = *retry;
        } else {
            return false;
        }
    }
    return pattern.find_first_not_of('%') == std::string_view::npos;
}

bool holds_text(const Type& type) {
    return routine::is_text(type) || type.extension == "citext";
}

using TextTest = std::function<bool(std::string_view text, std::string_view pattern)>;

TextTest like_test(const RoutineCall& call, bool ignores_case) {
    const Collation* cases = ignores_case ? call.cases() : nullptr;
    return [cases, width = call.settings.rules.encoding.width](std::string_view text,
                                                               std::string_view pattern) {
        return cases == nullptr
                   ? matches_like_pattern(text, pattern, width)
                   : matches_like_pattern(cases->lower(text), cases->lower(pattern), width);
    };
}

TextTest regular_expression_test(const RoutineCall& call, bool ignores_case) {
    const std::optional<ByteVector> source = routine::constant_operand(call.operands[1]);
    if (!source) {
        throw UnsupportedExpression("its regular expression is not a constant");
    }
    const auto classes = [&] {
        if (const Collation* collation = call.collation()) {
            return collation;
        }
        throw UnsupportedExpression("its regular expression has no collation");
    };
    const RegularExpression compiled(
        as_text(*source), {ignores_case, call.settings.rules.encoding.width, classes, call.cases});
    return [compiled](std::string_view text, std::string_view /*pattern*/) {
        return compiled.is_found_in(text);
    };
}

/// LIKE is ~~. A star makes either operator ignore letter case, and ! negates it.
BinaryFunction pattern_function(const RoutineCall& call) {
    std::string_view name = call.name;
    const bool is_negated = name.starts_with('!');
    const bool ignores_case = name.ends_with('*');
    name.remove_prefix(is_negated ? 1 : 0);
    name.remove_suffix(ignores_case ? 1 : 0);
    const Type& subject = *call.operands[0].type;
    if ((name != "~" && name != "~~") || !holds_text(*call.operands[1].type) ||
        (!holds_text(subject) && subject.oid != type_oid::bpchar)) {
        refuse_operator(call);
    }
    return [is_negated, test = name == "~~" ? like_test(call, ignores_case)
                                            : regular_expression_test(call, ignores_case)](
               Bytes left, Bytes right, Evaluation& /*evaluation*/) {
        return truth_value(test(as_text(left), as_text(right)) != is_negated);
    };
}

BinaryFunction concatenation(const RoutineCall& call) {
    if (!routine::is_text(*call.operands[0].type) || !routine::is_text(*call.operands[1].type)) {
        refuse_operator(call);
    }
    return [](Bytes left, Bytes right, Evaluation& evaluation) {
        ByteVector& joined = evaluation.new_buffer();
        joined.assign(left.begin(), left.end());
        append(joined, right);
        return Bytes(joined);
    };
}

BinaryFunction jsonb_function(const RoutineCall& call) {
    const Type& jsonb = *call.operands[0].type;
    if (!routine::is_text(*call.operands[1].type)) {
        refuse_operator(call);
    }
    if (call.name == "?") {
        return [&jsonb](Bytes value, Bytes key, Evaluation& /*evaluation*/) {
            return truth_value(jsonb_has_key(jsonb, value, as_text(key)));
        };
    }
    if (call.name == "->>") {
        return [&jsonb](Bytes value, Bytes key, Evaluation& evaluation) {
            const auto text = jsonb_member_as_text(jsonb, value, as_text(key));
            return text ? Datum(evaluation.keep_copy(as_bytes(*text))) : Datum();
        };
    }
    if (call.name != "->") {
        refuse_operator(call);
    }
    return [&jsonb, &settings = call.settings](Bytes value, Bytes key, Evaluation& evaluation) {
        const auto text = jsonb_member(jsonb, value, as_text(key));
        return text ? Datum(routine::input_of(jsonb, *text, -1, settings, evaluation)) : Datum();
    };
}

/// A factor of -1 also gives a float's zero its sign.
Expression negation(RoutineCall call) {
    const Type& type = call.result;
    if (call.name != "-" ||
        (!is_integer_type(type) && !routine::is_float(type) && type.oid != type_oid::numeric)) {
        refuse_operator(call);
    }
    ByteVector buffer;
    call.name = "*";
    call.operands.push_back(
        Expression::constant(type, type.input("-1", -1, call.settings.rules, buffer)));
    return operator_expression(std::move(call));
}

}  // namespace

bool is_comparison_name(std::string_view name) {
    return name == "=" || name == "<>" || name == "<" || name == "<=" || name == ">" ||
           name == ">=";
}

Expression operator_expression(RoutineCall call) {
    if (call.operands.size() == 1) {
        return negation(std::move(call));
    }
    if (call.operands.size() != 2) {
        throw DataError("a stored expression has an operator with {} operands",
                        call.operands.size());
    }
    BinaryFunction function;
    if (is_comparison_name(call.name)) {
        function = comparison_function(call);
    } else if (call.name.size() == 1 && call.name.find_first_of("+-*/%") == 0) {
        function = arithmetic_function(call, call.name[0]);
    } else if (call.operands[0].type->oid == type_oid::jsonb) {
        function = jsonb_function(call);
    } else {
        function = call.name == "||" ? concatenation(call) : pattern_function(call);
    }
    return Expression::strict(std::move(call.operands[0]), std::move(call.operands[1]), call.result,
                              std::move(function));
}

}  // namespace walkit
