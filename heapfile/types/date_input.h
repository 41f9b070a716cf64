// Dates and timestamps, from text to the stored numbers. All throw DataError.
#pragma once

#include "heapfile/types/column_type.h"
#include "heapfile/types/input_rules.h"

namespace walkit {

/// Days since 2000-01-01.
std::int32_t parse_date(std::string_view text, const InputRules& rules);

/// Microseconds since 2000-01-01 00:00, in UTC if the type has a time zone.
std::int64_t parse_timestamp(std::string_view text, ColumnType type, const InputRules& rules);

}  // namespace walkit
