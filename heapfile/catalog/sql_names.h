// Names and lists as they are typed in SQL. All throw UsageError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace walkit {

/// Splits at each separator outside double quotes and brackets, and trims the parts.
std::vector<std::string_view> split_sql_list(std::string_view text, char separator);

/// Takes a name off the front of `text`: as it is if quoted, otherwise in lower case.
std::string take_sql_name(std::string_view& text);
/// The same for text that is one name.
std::string parse_sql_name(std::string_view text);

}  // namespace walkit
