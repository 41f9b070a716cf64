// A stored expression that is ready to be evaluated on rows.
#pragma once

#include <deque>
#include <functional>

#include "heapfile/base/error.h"
#include "heapfile/heap/attribute.h"
#include "heapfile/types/type.h"

namespace walkit {

/// The message is a clause: "it calls the function md5".
class UnsupportedExpression : public Error {
public:
    using Error::Error;
};

/// A payload, or nothing for NULL.
using Datum = std::optional<Bytes>;

/// One thread's state while it evaluates expressions.
class Evaluation {
public:
    /// Indexed by column number less 1. A value may be compressed, but not external.
    std::span<const AttributeValue> row;
    /// What VALUE stands for in a domain's constraint.
    Datum domain_value;
    /// The values of operands that are used more than once, such as the subject of a CASE.
    std::vector<Datum> shared;
    /// Serves nextval.
    std::function<std::int64_t(Oid sequence)> next_value;

    /// Results stay valid until this is called.
    void forget_results() { used_ = 0; }

    ByteVector& new_buffer() {
        if (used_ == buffers_.size()) {
            buffers_.emplace_back();
        }
        return buffers_[used_++];
    }
    Bytes keep_copy(Bytes content) {
        ByteVector& buffer = new_buffer();
        buffer.assign(content.begin(), content.end());
        return buffer;
    }
    template <Plain T>
    Bytes keep(const T& value) {
        return keep_copy(bytes_of(value));
    }
    /// The value's payload, expanded if it is compressed.
    Datum plain(const AttributeValue& value) {
        if (value.is_null) {
            return std::nullopt;
        }
        return value.form == VarlenaForm::plain ? value.payload : expand(value);
    }
    /// From the system's source of randomness. The caller may change them.
    MutableBytes random_bytes(std::size_t count);

private:
    Bytes expand(const AttributeValue& value);

    std::deque<ByteVector> buffers_;
    std::size_t used_ = 0;
    ByteVector random_;
};

/// Any number of threads may evaluate it at once. An evaluation throws DataError, with the cause
/// alone, where the server would raise an error.
struct Expression {
    const Type* type = nullptr;  ///< Never a domain.
    std::function<Datum(Evaluation&)> evaluate;
    /// What it reads: columns, counted from 0, and sequences.
    std::vector<std::size_t> columns;
    std::vector<Oid> sequences;
    bool is_random = false;
    /// It is nothing but the next value of its one sequence, as some integer type.
    bool is_serial = false;

    bool is_constant() const { return columns.empty() && sequences.empty() && !is_random; }
    /// For a condition. Nothing for NULL.
    std::optional<bool> test(Evaluation& evaluation) const {
        const Datum result = evaluate(evaluation);
        return result ? std::optional(!all_zero(*result)) : std::nullopt;
    }

    static Expression constant(const Type& type, Datum value);
    static Expression column(std::size_t index, const Type& type);
    /// One that reads whatever its operands read. If that is nothing, it is evaluated here, once.
    static Expression over(std::span<const Expression> operands, const Type& type,
                           std::function<Datum(Evaluation&)> evaluate);
    /// The same for a function that is NULL if an operand is.
    static Expression strict(Expression operand, const Type& type,
                             std::function<Datum(Bytes, Evaluation&)> function);
    static Expression strict(Expression left, Expression right, const Type& type,
                             std::function<Datum(Bytes, Bytes, Evaluation&)> function);
};

/// Throws DataError for a value that the constraints of a domain forbid.
using DomainGuard = std::function<void(const Datum&, Evaluation&)>;

/// A constraint that walkit cannot evaluate.
struct UnevaluatedRule {
    std::string name;    ///< `the CHECK constraint "positive"`.
    std::string reason;  ///< Empty if the user asked to skip it.
};

Bytes truth_value(bool truth);
bool is_integer_type(const Type& type);
/// Of 2, 4 or 8 bytes.
std::int64_t integer_value(Bytes payload);
/// Throws DataError unless `type`, an integer type, can hold it.
void require_integer_range(std::int64_t value, const Type& type);

}  // namespace walkit
