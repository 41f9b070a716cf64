// How a locale writes money, with the server's stand-ins for what the locale leaves open.
#pragma once

#include <string>

#include "heapfile/types/text_encoding.h"

namespace walkit {

struct MoneyFormat {
    /// What stands around the digits.
    struct Frame {
        std::string before;
        std::string after;
    };

    std::size_t decimals = 2;
    std::size_t group_size = 3;
    char point = '.';
    std::string separator;
    std::string symbol;
    std::string plus;
    std::string minus;
    Frame positive;
    Frame negative;

    /// From this machine's locale of that name. Throws DataError if there is none, or if its
    /// symbols cannot be written in the encoding.
    static MoneyFormat of_locale(const std::string& name, const TextEncoding& encoding);
};

}  // namespace walkit
