// Arithmetic on the text of values of type numeric, with the scales that the server gives results.
#pragma once

#include <string>
#include <string_view>

namespace walkit {

/// `operation` is one of + - * / %. Throws DataError for a division by zero and for an infinity.
std::string calculate_decimal(std::string_view left, char operation, std::string_view right);

/// Rounds half away from zero. `scale` may be negative.
std::string round_decimal(std::string_view number, int scale);

}  // namespace walkit
