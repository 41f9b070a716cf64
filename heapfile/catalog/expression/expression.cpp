#include "heapfile/catalog/expression/expression.h"

#include <openssl/rand.h>

#include <algorithm>

namespace walkit {

Bytes Evaluation::expand(const AttributeValue& value) {
    if (value.form != VarlenaForm::compressed) {
        throw DataError("an expression needs a value that is in a TOAST table");
    }
    return new_buffer() = decompress_value(value.payload);
}

MutableBytes Evaluation::random_bytes(std::size_t count) {
    constexpr std::size_t stock = 4096;
    if (random_.size() < count) {
        random_.resize(std::max(stock, count));
        if (RAND_bytes(random_.data(), static_cast<int>(random_.size())) != 1) {
            throw Error("the system gives no random bytes");
        }
    }
    ByteVector& taken = new_buffer();
    taken.assign(random_.end() - static_cast<std::ptrdiff_t>(count), random_.end());
    random_.resize(random_.size() - count);
    return taken;
}

Expression Expression::constant(const Type& type, Datum value) {
    const Bytes content = value.value_or(Bytes());
    return {&type,
            [bytes = ByteVector(content.begin(), content.end()), is_null = !value](
                Evaluation& /*evaluation*/) -> Datum { return is_null ? Datum() : Datum(bytes); }};
}

Expression Expression::column(std::size_t index, const Type& type) {
    return {&type,
            [index](Evaluation& evaluation) {
                if (index >= evaluation.row.size()) {
                    throw DataError("an expression reads a column that is not there");
                }
                return evaluation.plain(evaluation.row[index]);
            },
            {index}};
}

Expression Expression::over(std::span<const Expression> operands, const Type& type,
                            std::function<Datum(Evaluation&)> evaluate) {
    Expression result{&type, std::move(evaluate)};
    for (const Expression& operand : operands) {
        result.columns.insert(result.columns.end(), operand.columns.begin(), operand.columns.end());
        result.sequences.insert(result.sequences.end(), operand.sequences.begin(),
                                operand.sequences.end());
        result.is_random = result.is_random || operand.is_random;
    }
    std::ranges::sort(result.columns);
    result.columns.erase(std::unique(result.columns.begin(), result.columns.end()),
                         result.columns.end());
    if (!result.is_constant()) {
        return result;
    }
    try {
        Evaluation once;
        return constant(type, result.evaluate(once));
    } catch (const DataError& error) {
        // It fails only the rows that come to need it.
        return {&type, [cause = std::string(error.what())](Evaluation& /*evaluation*/) -> Datum {
                    throw DataError("{}", cause);
                }};
    }
}

Expression Expression::strict(Expression operand, const Type& type,
                              std::function<Datum(Bytes, Evaluation&)> function) {
    return over({&operand, 1}, type,
                [only = std::move(operand.evaluate),
                 apply = std::move(function)](Evaluation& evaluation) -> Datum {
                    const Datum value = only(evaluation);
                    return value ? apply(*value, evaluation) : std::nullopt;
                });
}

Expression Expression::strict(Expression left, Expression right, const Type& type,
                              std::function<Datum(Bytes, Bytes, Evaluation&)> function) {
    std::array operands{std::move(left), std::move(right)};
    return over(operands, type,
                [first = std::move(operands[0].evaluate), second = std::move(operands[1].evaluate),
                 apply = std::move(function)](Evaluation& evaluation) -> Datum {
                    const Datum one = first(evaluation);
                    const Datum other = second(evaluation);
                    return one && other ? apply(*one, *other, evaluation) : std::nullopt;
                });
}

Bytes truth_value(bool truth) {
    static constexpr std::array<Byte, 2> values{0, 1};
    return {&values[truth ? 1 : 0], 1};
}

bool is_integer_type(const Type& type) {
    return type.oid == type_oid::int2 || type.oid == type_oid::int4 || type.oid == type_oid::int8;
}

std::int64_t integer_value(Bytes payload) {
    switch (payload.size()) {
        case 2:
            return load<std::int16_t>(payload.data());
        case 4:
            return load<std::int32_t>(payload.data());
        case 8:
            return load<std::int64_t>(payload.data());
        default:
            throw DataError("an integer has {} bytes", payload.size());
    }
}

void require_integer_range(std::int64_t value, const Type& type) {
    if (integer_value(bytes_of(value).first(std::min<std::size_t>(type.layout.width, 8))) !=
        value) {
        throw DataError("{} is out of range for type {}", value, type.sql_name());
    }
}

}  // namespace walkit
