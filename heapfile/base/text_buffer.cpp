#include "heapfile/base/text_buffer.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <array>
#include <bit>

#include "heapfile/base/digits.h"
#include "heapfile/base/timestamp.h"

namespace walkit {
namespace {

/// The length of the UTF-8 character that `text` starts with, or 0 if it starts with none.
std::size_t character_length(std::string_view text) {
    rapidjson::MemoryStream stream(text.data(), text.size());
    unsigned code_point = 0;
    return rapidjson::UTF8<>::Decode(stream, &code_point) ? stream.Tell() : 0;
}

bool is_control(std::string_view character) {
    const auto first = static_cast<unsigned char>(character[0]);
    return first < 0x20 || first == 0x7F ||
           (first == 0xC2 && static_cast<unsigned char>(character[1]) < 0xA0);
}

std::string escape_bytes(std::string_view text, bool controls_too) {
    if (std::all_of(text.begin(), text.end(),
                    [](char byte) { return byte >= ' ' && byte <= '~'; })) {
        return std::string(text);
    }
    std::string result;
    while (!text.empty()) {
        const std::size_t length = character_length(text);
        const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
        if (length == 0 || (controls_too && is_control(character))) {
            for (const char byte : character) {
                result += fmt::format("\\x{:02X}", static_cast<unsigned char>(byte));
            }
        } else {
            result += character;
        }
        text.remove_prefix(character.size());
    }
    return result;
}

}  // namespace

void TextBuffer::grow(std::size_t count) {
    storage_.resize(std::max({size_ + count, 2 * storage_.size(), std::size_t{256}}));
}

namespace text_part {

static_assert(room_for_number >= number_room);

char* write_unsigned(char* at, std::uint64_t value) {
    return write_decimal(at, value);
}

char* write_signed(char* at, std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    return value < 0 ? write_decimal(write(at, '-'), 0 - bits) : write_decimal(at, bits);
}

char* write(char* at, UpperHex hex) {
    return write_hex(at, hex.value, hex.digits, 'A');
}

char* write(char* at, LowerHex hex) {
    return write_hex(at, hex.value, hex.digits, 'a');
}

char* write(char* at, Padded number) {
    return write_padded(at, number.value, number.width, number.fill);
}

char* write(char* at, Lsn lsn) {
    at = write(write(at, UpperHex{raw(lsn) >> 32}), '/');
    return write(at, UpperHex{raw(lsn) & UINT32_MAX});
}

char* write(char* at, const Locator& locator) {
    at = write(write_decimal(at, raw(locator.tablespace)), '/');
    at = write(write_decimal(at, raw(locator.database)), '/');
    return write_decimal(at, raw(locator.relation));
}

char* write(char* at, Timestamp time) {
    const LocalTimeText parts = local_time_text(time);
    at = write(write(at, parts.whole_seconds), '.');
    // A time before 2000 gets a negative fraction from pg_waldump.
    const std::int64_t fraction = raw(time) % 1'000'000;
    at = fraction < 0 ? write_padded(write(at, '-'), static_cast<std::uint64_t>(-fraction), 5, '0')
                      : write_padded(at, static_cast<std::uint64_t>(fraction), 6, '0');
    return write(write(at, ' '), parts.zone);
}

}  // namespace text_part

std::string printable(std::string_view text) {
    return escape_bytes(text, true);
}

std::string valid_utf8(std::string_view text) {
    return escape_bytes(text, false);
}

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_size(std::uint64_t bytes) {
    constexpr std::array units{"kB", "MB", "GB", "TB", "PB", "EB"};
    if (bytes < 1024) {
        return fmt::format("{} bytes", bytes);
    }
    const auto unit = (std::bit_width(bytes) - 1) / 10;
    return fmt::format("{:.1f} {}",
                       static_cast<double>(bytes) / static_cast<double>(1ULL << (10 * unit)),
                       units[unit - 1]);
}

}  // namespace walkit
