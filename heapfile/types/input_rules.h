// Everything besides its type that decides what a value's text means.
#pragma once

#include "heapfile/base/version.h"
#include "heapfile/types/text_encoding.h"
#include "heapfile/types/time/time_zone.h"

namespace walkit {

/// How to read a date such as 01/02/03.
enum class DateOrder : std::uint8_t { unknown, day_first, month_first, year_first };

struct InputRules {
    PgVersion version = PgVersion::newest;
    TextEncoding encoding = utf8_encoding;  ///< The database's.
    DateOrder date_order = DateOrder::unknown;
    std::optional<TimeZone> zone;  ///< For timestamptz values that name none.
};

}  // namespace walkit
