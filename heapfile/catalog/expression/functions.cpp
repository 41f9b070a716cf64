#include <algorithm>
#include <cmath>

#include "heapfile/base/cursor.h"
#include "heapfile/catalog/expression/decimal.h"
#include "heapfile/catalog/expression/routines.h"
#include "heapfile/types/stored_value.h"

namespace walkit {
namespace {

using UnaryFunction = std::function<Datum(Bytes, Evaluation&)>;

using routine::constant_operand;

Expression random_uuid(const Type& uuid) {
    return {.type = &uuid,
            .evaluate = [](Evaluation& evaluation) -> Datum {
                const MutableBytes bytes = evaluation.random_bytes(16);
                bytes[6] = static_cast<Byte>((bytes[6] & 0x0F) | 0x40);  // Version 4.
                bytes[8] = static_cast<Byte>((bytes[8] & 0x3F) | 0x80);  // The RFC's variant.
                return bytes;
            },
            .is_random = true};
}

Expression null_count(const RoutineCall& call) {
    return Expression::over(
        call.operands, call.result,
        [operands = call.operands,
         counts_nulls = call.name == "num_nulls"](Evaluation& evaluation) -> Datum {
            std::int32_t count = 0;
            for (const Expression& operand : operands) {
                count += operand.evaluate(evaluation).has_value() != counts_nulls ? 1 : 0;
            }
            return evaluation.keep(count);
        });
}

UnaryFunction string_function(const RoutineCall& call) {
    const std::string& name = call.name;
    const Oid type = call.operands[0].type->oid;
    const bool counts_characters =
        name == "length" || name == "char_length" || name == "character_length";
    if (name == "octet_length" || (counts_characters && type == type_oid::bytea)) {
        return [](Bytes value, Evaluation& evaluation) {
            return evaluation.keep(static_cast<std::int32_t>(value.size()));
        };
    }
    if (counts_characters) {
        return [type, width = call.settings.rules.encoding.width](Bytes value,
                                                                  Evaluation& evaluation) {
            const Bytes text =
                type == type_oid::bpchar ? routine::without_trailing_blanks(value) : value;
            return evaluation.keep(
                static_cast<std::int32_t>(text_prefix(as_text(text), SIZE_MAX, width).characters));
        };
    }
    if (type != type_oid::text) {
        return nullptr;
    }
    if (name == "btrim" || name == "ltrim" || name == "rtrim") {
        return [side = name[0]](Bytes value, Evaluation& /*evaluation*/) {
            const Bytes text = side == 'l' ? value : routine::without_trailing_blanks(value);
            const std::size_t start = side == 'r' ? 0 : as_text(text).find_first_not_of(' ');
            return text.subspan(std::min(start, text.size()));
        };
    }
    if (name == "lower") {
        return [collation = call.cases()](Bytes value, Evaluation& evaluation) {
            return evaluation.keep_copy(as_bytes(collation->lower(as_text(value))));
        };
    }
    return nullptr;
}

UnaryFunction rounding_function(const Type& numeric, int scale,
                                const ExpressionSettings& settings) {
    return [&numeric, scale, &settings](Bytes value, Evaluation& evaluation) {
        return routine::input_of(numeric, round_decimal(routine::output_of(numeric, value), scale),
                                 -1, settings, evaluation);
    };
}

UnaryFunction absolute_function(const Type& type, const ExpressionSettings& settings) {
    if (!is_integer_type(type) && !routine::is_float(type) && type.oid != type_oid::numeric) {
        return nullptr;
    }
    return [&type, &settings](Bytes value, Evaluation& evaluation) {
        const std::string text = routine::output_of(type, value);
        return text.starts_with('-')
                   ? routine::input_of(type, text.substr(1), -1, settings, evaluation)
                   : value;
    };
}

Datum jsonb_kind(const Type& jsonb, Bytes value) {
    switch (routine::output_of(jsonb, value).front()) {
        case '{':
            return as_bytes("object");
        case '[':
            return as_bytes("array");
        case '"':
            return as_bytes("string");
        case 't':
        case 'f':
            return as_bytes("boolean");
        case 'n':
            return as_bytes("null");
        default:
            return as_bytes("number");
    }
}

UnaryFunction function_of_one(const RoutineCall& call) {
    const Type& type = *call.operands[0].type;
    if (type.oid == type_oid::text || type.oid == type_oid::bpchar || type.oid == type_oid::bytea) {
        return string_function(call);
    }
    if (call.name == "abs") {
        return absolute_function(type, call.settings);
    }
    if (call.name == "round" && type.oid == type_oid::numeric) {
        return rounding_function(type, 0, call.settings);
    }
    if (call.name == "jsonb_typeof" && type.oid == type_oid::jsonb) {
        return [&type](Bytes value, Evaluation& /*evaluation*/) { return jsonb_kind(type, value); };
    }
    if (call.name == "cardinality" && type.form == TypeForm::array) {
        return [&type](Bytes value, Evaluation& evaluation) {
            return evaluation.keep(
                static_cast<std::int32_t>(array_elements(value, type.element->layout).size()));
        };
    }
    return nullptr;
}

/// For functions of two whose second operand is this constant integer.
UnaryFunction function_with_number(const RoutineCall& call, std::int64_t number) {
    const Type& type = *call.operands[0].type;
    if (call.name == "round" && type.oid == type_oid::numeric && std::abs(number) <= 1000) {
        return rounding_function(type, static_cast<int>(number), call.settings);
    }
    if (call.name == "array_length" && number == 1) {
        return [](Bytes value, Evaluation& evaluation) -> Datum {
            Cursor in(value);
            if (in.read<std::int32_t>() == 0) {
                return std::nullopt;
            }
            in.skip(sizeof(std::int32_t) + sizeof(Oid));
            return evaluation.keep(in.read<std::int32_t>());
        };
    }
    return nullptr;
}

/// A function named like its type applies a modifier. A third operand says whether the cast was
/// written out, which lets it cut a string short.
std::optional<Expression> apply_modifier(RoutineCall& call, std::int32_t modifier) {
    const Type& type = call.result;
    const std::optional<ByteVector> is_explicit =
        call.operands.size() == 3 ? constant_operand(call.operands[2]) : std::nullopt;
    Expression value = std::move(call.operands[0]);
    if (is_explicit && !all_zero(*is_explicit)) {
        const std::optional<std::size_t> limit = DeclaredType{&type, modifier}.character_limit();
        if (!limit) {
            return std::nullopt;
        }
        value = Expression::strict(
            std::move(value), type,
            [limit, width = call.settings.rules.encoding.width](Bytes text,
                                                                Evaluation& /*unused*/) {
                return text.first(text_prefix(as_text(text), *limit, width).bytes);
            });
    }
    return cast_through_text(std::move(value), type, modifier, call.settings);
}

std::optional<Expression> at_time_zone(RoutineCall& call) {
    const std::optional<ByteVector> name = constant_operand(call.operands[0]);
    const Oid type = call.operands[1].type->oid;
    if (!name || call.operands[0].type->oid != type_oid::text ||
        (type != type_oid::timestamp && type != type_oid::timestamptz)) {
        return std::nullopt;
    }
    // The server takes a short name such as CET for an abbreviation, which has no summer time.
    const std::string_view text = as_text(*name);
    const std::optional<TimeZone> found = TimeZone::find(text);
    if (!found || (text.find('/') == std::string_view::npos && text != "UTC" && text != "utc")) {
        return std::nullopt;
    }
    return Expression::strict(std::move(call.operands[1]), call.result,
                              [zone = *found, type](Bytes value, Evaluation& evaluation) {
                                  const std::int64_t time = integer_value(value);
                                  if (routine::is_infinite_time(value)) {
                                      return value;
                                  }
                                  routine::keep_timestamp(time, evaluation);
                                  return routine::keep_timestamp(
                                      type == type_oid::timestamp
                                          ? routine::from_local_time(time, zone)
                                          : routine::to_local_time(time, zone),
                                      evaluation);
                              });
}

std::optional<Expression> find_function(RoutineCall& call) {
    const std::string& name = call.name;
    std::vector<Expression>& operands = call.operands;
    if (operands.empty()) {
        if (name == "now" || name == "transaction_timestamp" || name == "statement_timestamp" ||
            name == "clock_timestamp") {
            return current_time_expression(call.result, call.settings);
        }
        return name == "gen_random_uuid" || name == "uuidv4"
                   ? std::optional(random_uuid(call.result))
                   : std::nullopt;
    }
    if (name == "num_nulls" || name == "num_nonnulls") {
        return null_count(call);
    }
    if (name == "timezone" && operands.size() == 2) {
        return at_time_zone(call);
    }
    UnaryFunction function;
    if (operands.size() == 1) {
        if (name == call.result.name || (name == "text" && routine::is_text(call.result))) {
            return cast_expression(std::move(operands[0]), call.result, call.settings);
        }
        function = function_of_one(call);
    } else if (const std::optional<ByteVector> second = constant_operand(operands[1]);
               second && operands[1].type->oid == type_oid::int4) {
        if (name == call.result.name && operands[0].type->oid == call.result.oid) {
            return apply_modifier(call, static_cast<std::int32_t>(integer_value(*second)));
        }
        function = operands.size() == 2 ? function_with_number(call, integer_value(*second))
                                        : UnaryFunction();
    }
    if (!function) {
        return std::nullopt;
    }
    return Expression::strict(std::move(operands[0]), call.result, std::move(function));
}

}  // namespace

Expression function_expression(RoutineCall call) {
    std::optional<Expression> found = find_function(call);
    if (!found) {
        throw UnsupportedExpression("it calls the function {}", call.name);
    }
    return std::move(*found);
}

}  // namespace walkit
