#include <atomic>
#include <cstdlib>
#include <random>

#include "heapfile/base/crc32c.h"
#include "heapfile/base/error.h"
#include "heapfile/base/json_writer.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/base/worker_pool.h"
#include "heapfile/page/checksum.h"
#include "heapfile/types/time/typed_time.h"
#include "tests/unit/catch.h"

using namespace walkit;

namespace {

void fill_randomly(MutableBytes bytes, std::mt19937& random) {
    for (Byte& byte : bytes) {
        byte = static_cast<Byte>(random());
    }
}

std::uint32_t crc_bit_by_bit(Bytes bytes) {
    std::uint32_t state = UINT32_MAX;
    for (const Byte byte : bytes) {
        state ^= byte;
        for (int bit = 0; bit < 8; ++bit) {
            state = (state >> 1) ^ ((state & 1) != 0 ? 0x82F63B78 : 0);
        }
    }
    return ~state;
}

std::string time_in_utc(std::string_view typed) {
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    return to_iso8601(parse_time(typed));
}

}  // namespace

TEST_CASE("CRC-32C gives the published check value") {
    CHECK(crc32c(as_bytes("123456789")) == 0xE3069283);
}

TEST_CASE("The CRC is that of its definition at every length, alignment and split") {
    std::mt19937 random(1);
    ByteVector bytes(3400);
    fill_randomly(bytes, random);
    for (std::size_t length = 0; length < 3390; ++length) {
        const Bytes whole = Bytes(bytes).subspan(length % 8, length);
        const std::uint32_t expected = crc_bit_by_bit(whole);
        const Bytes first = whole.first(random() % (length + 1));
        const Bytes second = whole.subspan(first.size());
        REQUIRE(crc32c(second, crc32c(first)) == expected);
        if (length >= 20) {
            REQUIRE(crc32c_joined(whole.first(length - 20), whole.last<20>()) == expected);
        }
    }
}

TEST_CASE("Both page checksum paths agree, and any changed byte is a fault") {
    std::mt19937 random(2);
    PageBuffer buffer;
    const Page page = buffer.page();
    for (std::uint32_t round = 0; round < 50; ++round) {
        const BlockNumber block{static_cast<std::uint32_t>(random())};
        page.init();
        fill_randomly(page.bytes().subspan(page_header_size), random);
        set_checksum(page, block);
        REQUIRE(page.checksum() == compute_checksum_portable(page, block));
        REQUIRE_FALSE(find_page_fault(page, block, true));
        page.data()[random() % page_size] ^= 0x10;
        REQUIRE(find_page_fault(page, block, true));
    }
}

TEST_CASE("Times are read as people type them") {
    const auto typed = GENERATE(
        as<std::string>{}, "2024-03-01 14:30:00", "2024-03-01 14:30", "2024-03-01T13:30:00Z",
        "2024-03-01t13:30z", "2024-03-01 14:30:00.000000 CET", "2024-03-01 14:30:00+01",
        "2024-03-01 19:00:00+05:30", "2024-03-01 08:30:00 -0500", " '2024/3/1 14:30' ",
        "1 Mar 2024 14:30", "01-MAR-2024 14:30:00", "March 1, 2024 2:30 pm",
        "Fri, 01 Mar 2024 13:30:00 GMT", "20240301T143000", "2024-03-01 13:30 utc",
        "2024-03-01_14:30:00,0", "2024-Mar-01T14:30", "2024.03.01 143000",
        "2024 Mar 1 2:30:00PM CET", "Fri 1 March 2024, 14:30", "2024-03-01 14:30 Europe/Berlin",
        "2024-03-01 08:30 america/new_york", "2024-03-01 08:30 EST");
    CAPTURE(typed);
    CHECK(time_in_utc(typed) == "2024-03-01T13:30:00.000000Z");
}

TEST_CASE("A time keeps its fraction, and summer time its hour") {
    CHECK(time_in_utc("2024-07-01 12:00:00.25") == "2024-07-01T10:00:00.250000Z");
    CHECK(time_in_utc("2024-07-01") == "2024-06-30T22:00:00.000000Z");
    CHECK(time_in_utc("2024-10-27 02:30:00 CEST") == "2024-10-27T00:30:00.000000Z");
    CHECK(time_in_utc("2024-10-27 02:30:00 CET") == "2024-10-27T01:30:00.000000Z");
}

TEST_CASE("The local zone's abbreviation comes before the server's meaning of it") {
    setenv("TZ", "CST-8", 1);
    CHECK(to_iso8601(parse_time("2024-03-01 21:30:00 CST")) == "2024-03-01T13:30:00.000000Z");
}

TEST_CASE("A time that could mean two moments, or none, is refused with the cause") {
    using Catch::Matchers::EndsWith;
    CHECK_THROWS_WITH(time_in_utc("01/02/2024 10:00"), EndsWith("1 Mar 2024 14:30"));
    CHECK_THROWS_WITH(time_in_utc("2024-02-30 10:00"), Catch::Matchers::Contains("no day 30"));
    CHECK_THROWS_WITH(time_in_utc("2024-10-27 02:30"), EndsWith("add an offset such as +01:00"));
    CHECK_THROWS_WITH(time_in_utc("2024-03-31 02:30"), EndsWith("add an offset such as +01:00"));
    CHECK_THROWS_WITH(time_in_utc("2024-03-01 14:30 IST"), EndsWith("such as Europe/Berlin"));
    for (const char* typed :
         {"2024-11-03 01:30 America/New_York", "2024-03-10 02:00 America/New_York"}) {
        CHECK_THROWS_WITH(time_in_utc(typed), EndsWith("add an offset such as +01:00"));
    }
    CHECK_THROWS_AS(time_in_utc("2024-03-01 25:00"), UsageError);
    CHECK_THROWS_WITH(time_in_utc("2024111"), EndsWith("1 Mar 2024 14:30"));
    for (const char* typed : {"20240301T11105", "2024-03-01 14:30.5", "2024-03-01 14:30 +99",
                              "1 Mar 24", "240301", "now", "infinity", ""}) {
        CHECK_THROWS_AS(time_in_utc(typed), UsageError);
    }
}

TEST_CASE("Hostile text stays text on a terminal and in JSON") {
    const std::string_view hostile = "caf\xC3\xA9\x1B[2J\"\n\xC2\x9B\xFF";
    CHECK(printable(hostile) == "caf\xC3\xA9\\x1B[2J\"\\x0A\\xC2\\x9B\\xFF");
    TextBuffer text;
    JsonWriter json(text);
    json.begin_object();
    json.field("name", hostile);
    json.end_object();
    CHECK(text.view() == "{\"name\":\"caf\xC3\xA9\\u001B[2J\\\"\\n\xC2\x9B\\\\xFF\"}\n");
}

TEST_CASE("Numbers print as printf prints them, at the ends of their ranges") {
    TextBuffer text;
    text.put(INT64_MIN, ' ', UINT64_MAX, ' ', 0, ' ', UpperHex{0xAB, 4}, ' ', LowerHex{0}, ' ',
             Padded{42, 5}, ' ', Lsn::max);
    CHECK(text.view() ==
          "-9223372036854775808 18446744073709551615 0 00AB 0    42 FFFFFFFF/FFFFFFFF");
}

TEST_CASE("A pool runs each task once, and reports the first failure") {
    WorkerPool pool(4);
    std::atomic<std::size_t> sum = 0;
    pool.run(1000, [&](std::size_t task, std::size_t /*worker*/) { sum += task; });
    CHECK(sum == 499500);
    const auto fail_from_seven = [](std::size_t task, std::size_t /*worker*/) {
        if (task >= 7) {
            throw Error("task {}", task);
        }
    };
    CHECK_THROWS_WITH(pool.run(1000, fail_from_seven), "task 7");
}
