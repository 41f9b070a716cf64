// Writes JSON objects, one a line, into a TextBuffer.
#pragma once

#include <concepts>
#include <memory>
#include <span>
#include <string_view>

#include "heapfile/base/bytes.h"
#include "heapfile/base/text_buffer.h"

namespace walkit {

struct FlagName {
    std::uint32_t mask;
    std::string_view name;
};

class JsonWriter {
public:
    explicit JsonWriter(TextBuffer& out);
    JsonWriter(const JsonWriter&) = delete;
    JsonWriter& operator=(const JsonWriter&) = delete;
    ~JsonWriter();

    /// Without a name: a line's object, or an array's element.
    void begin_object();
    void begin_object(std::string_view name);
    /// Closing a line's object also ends the line.
    void end_object();
    void begin_array(std::string_view name);
    void end_array();

    template <class T>
    void field(std::string_view name, const T& content) {
        key(name);
        value(content);
    }

    template <class Range>
    void array(std::string_view name, const Range& elements) {
        begin_array(name);
        for (const auto& element : elements) {
            value(element);
        }
        end_array();
    }

    /// An array of the names whose masks are wholly set in `bits`.
    void flags(std::string_view name, std::uint32_t bits, std::span<const FlagName> names);

    void key(std::string_view name);
    /// Bytes that are not UTF-8 are written as the text \xNN.
    void value(std::string_view text);
    void value(const char* text) { value(std::string_view(text)); }
    void value(bool truth);
    /// Not-a-number and the infinities are written as null.
    void value(double number);
    void value(std::nullopt_t);
    /// A string such as "16/B374D848": JSON readers lose the low bits of large numbers.
    void value(Lsn lsn);
    /// A string in ISO 8601, UTC.
    void value(Timestamp time);
    /// {"tablespace": 1663, "database": 5, "relfilenode": 16384}.
    void value(const Locator& locator);
    void value(Fork fork) { value(fork_name(fork)); }
    /// A string of hexadecimal digits.
    void value(Bytes bytes);
    template <std::unsigned_integral T>
    void value(T number) {
        unsigned_value(number);
    }
    template <std::signed_integral T>
    void value(T number) {
        signed_value(number);
    }
    template <PrintsAsNumber T>
    void value(T number) {
        unsigned_value(raw(number));
    }
    template <class T>
    void value(const std::optional<T>& content) {
        if (content) {
            value(*content);
        } else {
            value(std::nullopt);
        }
    }

private:
    void unsigned_value(std::uint64_t number);
    void signed_value(std::int64_t number);

    struct Encoder;
    std::unique_ptr<Encoder> encoder_;
};

}  // namespace walkit
