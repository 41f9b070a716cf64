// Names as the server writes them in SQL.
#pragma once

#include <string>
#include <string_view>

#include "heapfile/base/version.h"

namespace walkit {

/// As that release's quote_ident: in double quotes unless it is lower-case ASCII and no keyword.
std::string sql_identifier(std::string_view name, PgVersion version);

}  // namespace walkit
