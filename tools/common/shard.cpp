#include "tools/common/shard.h"

#include <charconv>

#include "heapfile/base/ascii.h"
#include "heapfile/base/error.h"

namespace walkit {

std::optional<Shard> read_shard(const CommandLine& line) {
    const std::optional<std::string> text = line.value(shard_option.name);
    if (!text) {
        return std::nullopt;
    }
    const auto number_or_zero = [](std::string_view typed) {
        const std::string_view digits = trim(typed);
        const char* const end = digits.data() + digits.size();
        std::uint32_t number = 0;
        return std::from_chars(digits.data(), end, number).ptr == end ? number : 0;
    };
    const std::size_t slash = text->find('/');
    const std::uint32_t part = number_or_zero(text->substr(0, slash));
    const std::uint32_t count = number_or_zero(text->substr(slash + 1));
    if (slash == std::string::npos || part < 1 || part > count) {
        throw UsageError("--shard takes K/N with K from 1 to N, such as 2/8, not \"{}\"", *text);
    }
    return Shard{part - 1, count};
}

}  // namespace walkit
