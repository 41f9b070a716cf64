// The type numeric: from text to the stored digits of base 10000, and back.
#pragma once

#include "heapfile/base/bytes.h"
#include "heapfile/base/version.h"
#include "heapfile/types/column_type.h"

namespace walkit {

/// The two numbers of numeric(precision, scale).
struct NumericLimits {
    std::int32_t precision;
    std::int32_t scale;

    static constexpr std::optional<NumericLimits> of(ColumnType type) {
        if (type.kind != TypeKind::numeric || type.modifier < ColumnType::modifier_bias) {
            return std::nullopt;
        }
        const std::int32_t packed = type.modifier - ColumnType::modifier_bias;
        return NumericLimits{packed >> 16,
                             (packed & 0x3FF) - (packed & 0x400)};  // 11 bits, signed.
    }
    constexpr std::int32_t modifier() const {
        return (precision << 16 | (scale & 0x7FF)) + ColumnType::modifier_bias;
    }
};

/// Replaces `payload` with the value, rounded to the limits. Throws DataError.
void parse_numeric(std::string_view text, std::optional<NumericLimits> limits, PgVersion version,
                   ByteVector& payload);

/// Throws DataError.
std::string numeric_text(Bytes payload);

}  // namespace walkit
