#include "heapfile/types/routines/number_syntax.h"

#include "heapfile/base/error.h"

namespace walkit {

void throw_not_a_number(std::string_view text) {
    text = trim(text);
    const bool only_digits_and_marks =
        !text.empty() && text.find_first_not_of("+-0123456789,.' ") == std::string_view::npos &&
        text.find_first_of("+-", 1) == std::string_view::npos;
    if (only_digits_and_marks && text.find_first_of(",' ") != std::string_view::npos) {
        throw DataError("a number takes no thousands separator, and its decimal mark is a point");
    }
    if (only_digits_and_marks && text.find('.') != std::string_view::npos) {
        throw DataError("an integer takes no decimal point, and no number takes two");
    }
    if (text.find_first_of("0123456789") == std::string_view::npos) {
        throw DataError("not a number; if it stands for a missing value, set --null");
    }
    throw DataError("not a number: write ASCII digits, with any sign before them and no unit");
}

}  // namespace walkit
