#include <cinttypes>
#include <cstdio>
#include <random>

#include "heapfile/base/text_buffer.h"
#include "tests/unit/catch.h"

namespace walkit {

TEST_CASE("Numbers of every length print as printf prints them") {
    std::mt19937_64 random(1);
    std::vector<std::uint64_t> values;
    for (std::uint64_t power = 1; power < UINT64_MAX / 10; power *= 10) {
        values.insert(values.end(), {power - 1, power, power + 1});
    }
    for (std::uint64_t value = 0; value < 20000; ++value) {
        values.push_back(value);
        values.push_back(random() >> value % 64);
    }
    for (const std::uint64_t value : values) {
        const auto width = static_cast<int>(1 + random() % 22);
        TextBuffer text;
        text.put(value, ' ', Padded{value, width}, ' ', Padded{value, width, '0'}, ' ',
                 UpperHex{value, width}, ' ', LowerHex{value, width});
        std::array<char, 128> expected{};
        std::snprintf(expected.data(), expected.size(),
                      "%" PRIu64 " %*" PRIu64 " %0*" PRIu64 " %0*" PRIX64 " %0*" PRIx64, value,
                      width, value, width, value, width, value, width, value);
        REQUIRE(text.view() == expected.data());
    }
}

}  // namespace walkit
