// What the routines of several types share.
#pragma once

#include <charconv>

#include "heapfile/base/ascii.h"
#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"
#include "heapfile/types/routines/routines.h"

namespace walkit {

// Stored values

/// Throws DataError: "a value of type T is damaged: CAUSE".
[[noreturn]] void throw_damaged(const Type& type, std::string_view cause);

inline void require_sound(bool holds, const Type& type, std::string_view cause) {
    if (!holds) [[unlikely]] {
        throw_damaged(type, cause);
    }
}

/// `T` is as wide as the type.
template <Plain T>
T fixed_value(const Type& type, Bytes payload) {
    if (payload.size() != sizeof(T)) [[unlikely]] {
        type.throw_wrong_width(payload);
    }
    return load<T>(payload.data());
}

/// A checked part of `bytes`.
inline Bytes bytes_at(Bytes bytes, std::size_t start, std::size_t size) {
    Cursor in(bytes);
    in.skip(start);
    return in.read_bytes(size);
}

/// A checked cursor at `start`, which goes on counting from the first byte.
inline Cursor cursor_at(Bytes bytes, std::size_t start) {
    Cursor in(bytes);
    in.skip(start);
    return in;
}

template <Plain T>
Bytes keep_value(ByteVector& buffer, const T& value) {
    buffer.resize(sizeof value);
    store(buffer.data(), value);
    return buffer;
}

/// Adds zeros up to the alignment; `out` starts `bias` bytes after the place that it counts from.
inline void pad_to(ByteVector& out, std::size_t alignment, std::size_t bias = 0) {
    out.resize(align_up(out.size() + bias, alignment) - bias);
}

/// Adds a value as a tuple holds it: a varlena gets a short header unless its storage is plain.
void append_stored_value(ByteVector& out, Bytes payload, TypeLayout layout, char storage,
                         std::size_t bias);

// Output

inline void output_verbatim(const Type& /*type*/, Bytes payload, TextBuffer& out) {
    out.put(as_text(payload));
}

/// A few stored bytes can stand for much text: each level of quotes doubles it, and a number can
/// have 131072 digits. Throws DataError beyond the 1 GB that the server can print.
inline void limit_text(std::size_t size) {
    if (size >= std::size_t{1} << 30) [[unlikely]] {
        throw DataError("the text of a value takes more than the 1 GB that the server can print");
    }
}

void put_hex(TextBuffer& out, Bytes bytes, std::string_view digits = "0123456789abcdef");
void put_float(TextBuffer& out, double value);
void put_json_string(TextBuffer& out, std::string_view text);

/// Puts what follows `start` in quotes. A quote or backslash in it gets a backslash before it, or
/// is doubled.
enum class QuoteEscape : std::uint8_t { backslash, doubled };
void quote_tail(TextBuffer& out, std::size_t start, char quote, QuoteEscape escape);

/// Whether a part of a container is empty, or has a blank, a quote, a backslash or one of `marks`.
bool needs_quotes(std::string_view part, std::string_view marks);

/// Prints a field of a composite or a bound of a range.
void put_member(TextBuffer& out, const Type& type, Bytes payload, std::string_view marks);

// Input

/// Takes a value's text apart. What is not as expected throws DataError with `expectation`.
class ValueScanner {
public:
    ValueScanner(std::string_view text, std::string_view expectation)
        : rest_(text), expectation_(expectation) {}

    std::string_view rest() const { return rest_; }
    bool at_end() const { return rest_.empty(); }
    /// A NUL at the end.
    char peek() const { return rest_.empty() ? '\0' : rest_.front(); }

    [[noreturn]] void refuse() const;
    void require(bool holds) const {
        if (!holds) [[unlikely]] {
            refuse();
        }
    }

    std::string_view take_count(std::size_t count) {
        require(count <= rest_.size());
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }
    char next() { return take_count(1).front(); }

    bool take(char character) {
        const bool found = rest_.starts_with(character);
        rest_.remove_prefix(found ? 1 : 0);
        return found;
    }
    bool take(std::string_view text) {
        const bool found = rest_.starts_with(text);
        rest_.remove_prefix(found ? text.size() : 0);
        return found;
    }
    /// In any letter case.
    bool take_word(std::string_view word) {
        const bool found = equal_ignoring_case(rest_.substr(0, word.size()), word);
        rest_.remove_prefix(found ? word.size() : 0);
        return found;
    }

    template <class Test>
    std::string_view take_while(Test test) {
        std::size_t count = 0;
        while (count < rest_.size() && test(rest_[count])) {
            ++count;
        }
        return take_count(count);
    }
    std::string_view take_until(std::string_view stops) {
        return take_count(std::min(rest_.find_first_of(stops), rest_.size()));
    }

    /// In decimal, with no plus sign.
    template <class Integer>
    Integer take_number() {
        Integer value = 0;
        const auto read = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
        require(read.ec == std::errc{});
        rest_.remove_prefix(static_cast<std::size_t>(read.ptr - rest_.data()));
        return value;
    }

    Byte take_hex_byte() {
        const unsigned high = digit_value(next());
        const unsigned low = digit_value(next());
        require(high < 16 && low < 16);
        return static_cast<Byte>(high << 4 | low);
    }

    void skip_blanks() { take_while(is_space); }
    void expect(char character) { require(take(character)); }
    /// Blanks may be left.
    void expect_end() {
        skip_blanks();
        require(at_end());
    }

    /// Reads a field of a composite or a bound of a range, up to one of `stops` outside quotes.
    /// Returns false if nothing at all stands there.
    bool take_member(std::string_view stops, std::string& member);

private:
    std::string_view rest_;
    std::string_view expectation_;
};

double parse_double(std::string_view text);
/// Plain decimal digits only: releases differ on what a leading zero or a sign means.
std::uint64_t parse_unsigned(std::string_view text, std::uint64_t most);

// Comparison

template <class T>
int three_way(const T& left, const T& right) {
    return static_cast<int>(right < left) - static_cast<int>(left < right);
}

/// NaN is equal to itself and above all else.
int compare_floats(double left, double right);

inline int compare_memory(Bytes left, Bytes right) {
    return as_text(left).compare(as_text(right));
}

/// Nulls come last.
int compare_nullable(const Type& type, std::optional<Bytes> left, std::optional<Bytes> right,
                     const TextOrder* collation);

template <Plain T>
int compare_fixed(const Type& type, Bytes left, Bytes right, const TextOrder* /*collation*/) {
    return three_way(fixed_value<T>(type, left), fixed_value<T>(type, right));
}

inline int compare_payloads(const Type& /*type*/, Bytes left, Bytes right,
                            const TextOrder* /*collation*/) {
    return compare_memory(left, right);
}

// Hashes

/// Bob Jenkins's lookup3, with the server's starting state.
std::uint64_t hash_memory(Bytes bytes, std::uint64_t seed);

/// Integers of all widths hash alike where their values are equal.
std::uint64_t hash_integer(std::int64_t value, std::uint64_t seed);

template <Plain T>
std::uint64_t hash_fixed(const Type& type, Bytes payload, std::uint64_t seed) {
    return hash_integer(static_cast<std::int64_t>(fixed_value<T>(type, payload)), seed);
}

inline std::uint64_t hash_payload(const Type& /*type*/, Bytes payload, std::uint64_t seed) {
    return hash_memory(payload, seed);
}

}  // namespace walkit
