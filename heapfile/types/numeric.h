// The type numeric: from text to the stored digits of base 10000, and back. All throw DataError.
#pragma once

#include "heapfile/base/cursor.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/base/version.h"
#include "heapfile/types/type_modifier.h"

namespace walkit {

/// A payload taken apart.
struct StoredNumeric {
    /// In the order of comparison.
    enum class Rank : std::uint8_t { lowest, negative, zero, positive, highest, not_a_number };

    Rank rank = Rank::zero;
    std::int64_t weight = 0;  ///< The first group's power of 10000.
    std::size_t scale = 0;    ///< The digits shown after the point.
    /// Neither the first nor the last is 0.
    PackedArray<std::uint16_t> groups;

    explicit StoredNumeric(Bytes payload);
};

/// Replaces `payload` with the value, rounded to the limits.
void parse_numeric(std::string_view text, const std::optional<NumericLimits>& limits,
                   PgVersion version, ByteVector& payload);

void put_numeric(TextBuffer& out, Bytes payload);
/// For a number with its length header, as jsonb and jsonpath hold it.
void put_stored_numeric(TextBuffer& out, Bytes stored);

}  // namespace walkit
