#include "heapfile/base/timestamp.h"

#include <array>
#include <chrono>
#include <ctime>

#include "heapfile/base/text_buffer.h"

namespace walkit {
namespace {

constexpr std::int64_t seconds_to_2000 = 946'684'800;
constexpr std::int64_t microseconds_per_second = 1'000'000;

}  // namespace

LocalTimeText local_time_text(Timestamp time) {
    struct Cache {
        std::optional<std::time_t> second;
        std::array<char, 48> clock{};
        std::array<char, 48> zone{};
        LocalTimeText text;
    };
    thread_local Cache cache;
    const std::time_t second = to_unix_seconds(time);
    if (cache.second != second) {
        std::tm parts{};
        localtime_r(&second, &parts);
        const auto print = [&](std::array<char, 48>& out, std::size_t length) {
            return std::string_view(out.data(), length);
        };
        cache.text.whole_seconds = print(
            cache.clock,
            std::strftime(cache.clock.data(), cache.clock.size(), "%Y-%m-%d %H:%M:%S", &parts));
        cache.text.zone =
            print(cache.zone, std::strftime(cache.zone.data(), cache.zone.size(), "%Z", &parts));
        cache.second = second;
    }
    return cache.text;
}

std::string to_string(Timestamp time) {
    TextBuffer text;
    text.put(time);
    return std::string(text.view());
}

std::string to_iso8601(Timestamp time) {
    const std::int64_t remainder = raw(time) % microseconds_per_second;
    const std::time_t second = to_unix_seconds(time) - (remainder < 0 ? 1 : 0);
    std::tm parts{};
    gmtime_r(&second, &parts);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:06}Z", parts.tm_year + 1900,
                       parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                       remainder < 0 ? remainder + microseconds_per_second : remainder);
}

Timestamp current_time() {
    const auto since_1970 = std::chrono::duration_cast<std::chrono::microseconds>(
        std::chrono::system_clock::now().time_since_epoch());
    return Timestamp{since_1970.count() - seconds_to_2000 * microseconds_per_second};
}

Timestamp from_unix_seconds(std::int64_t seconds) {
    // Unsigned, so that a wild time from disk wraps instead of overflowing.
    return static_cast<Timestamp>((static_cast<std::uint64_t>(seconds) - seconds_to_2000) *
                                  microseconds_per_second);
}

std::int64_t to_unix_seconds(Timestamp time) {
    return raw(time) / microseconds_per_second + seconds_to_2000;
}

}  // namespace walkit
