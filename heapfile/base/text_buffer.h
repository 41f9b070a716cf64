// Builds output text quickly: no format string is parsed and nothing is allocated per line.
#pragma once

#include <concepts>
#include <cstring>
#include <string>
#include <string_view>

#include "heapfile/base/types.h"

namespace walkit {

/// printf's %0*X.
struct UpperHex {
    std::uint64_t value;
    int digits = 1;
};
/// printf's %0*x.
struct LowerHex {
    std::uint64_t value;
    int digits = 1;
};
/// printf's %*llu, or %0*llu with a fill of '0'.
struct Padded {
    std::uint64_t value;
    int width;
    char fill = ' ';
};

/// For each kind of part: the room that writing it may use, and the writing, which returns its end.
namespace text_part {

inline constexpr std::size_t room_for_number = 24;

template <class Part>
[[gnu::always_inline]] inline std::size_t room(const Part& part) {
    if constexpr (std::is_convertible_v<Part, std::string_view>) {
        return std::string_view(part).size();
    } else if constexpr (std::same_as<Part, UpperHex> || std::same_as<Part, LowerHex>) {
        return room_for_number + part.digits;
    } else if constexpr (std::same_as<Part, Padded>) {
        return room_for_number + part.width;
    } else {
        return 6 * room_for_number;  // Enough for a Timestamp, the longest.
    }
}

char* write_unsigned(char* at, std::uint64_t value);
char* write_signed(char* at, std::int64_t value);

[[gnu::always_inline]] inline char* write(char* at, std::string_view text) {
    std::char_traits<char>::copy(at, text.data(), text.size());
    return at + text.size();
}
[[gnu::always_inline]] inline char* write(char* at, const char* text) {
    return write(at, std::string_view(text));
}
[[gnu::always_inline]] inline char* write(char* at, char character) {
    *at = character;
    return at + 1;
}
char* write(char* at, bool) = delete;  // Each description spells truth its own way.
template <std::unsigned_integral T>
[[gnu::always_inline]] inline char* write(char* at, T value) {
    return write_unsigned(at, value);
}
template <std::signed_integral T>
char* write(char* at, T value) {
    return write_signed(at, value);
}
template <PrintsAsNumber T>
[[gnu::always_inline]] inline char* write(char* at, T value) {
    return write(at, std::uint64_t{raw(value)});
}
char* write(char* at, UpperHex hex);
char* write(char* at, LowerHex hex);
char* write(char* at, Padded number);
char* write(char* at, Lsn lsn);
char* write(char* at, const Locator& locator);
char* write(char* at, Timestamp time);

}  // namespace text_part

class TextBuffer {
public:
    /// Appends text, characters, integers (in decimal), the types above and those of types.h.
    /// An Lsn prints as %X/%X and a Timestamp as pg_waldump prints it, in the local zone.
    template <class... Parts>
    [[gnu::always_inline]] void put(const Parts&... parts) {
        // One check for all parts, and the position stays in a register.
        char* at = room_for((text_part::room(parts) + ...));
        ((at = text_part::write(at, parts)), ...);
        keep_until(at);
    }

    /// For text that is not worth spelling out with put.
    template <class... Args>
    void format(fmt::format_string<Args...> pattern, Args&&... args) {
        put(fmt::vformat(pattern, fmt::make_format_args(args...)));
    }

    std::string_view view() const { return {storage_.data(), size_}; }
    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    void clear() { size_ = 0; }
    /// Takes back everything after the first `size` characters.
    void truncate(std::size_t size) { size_ = size < size_ ? size : size_; }

    /// For writing in place: room for `count` characters, of which `keep_until` keeps a part.
    /// Forced inline, so that a literal is copied by a few moves.
    [[gnu::always_inline]] char* room_for(std::size_t count) {
        if (count > storage_.size() - size_) [[unlikely]] {
            grow(count);
        }
        return storage_.data() + size_;
    }
    void keep_until(const char* end) { size_ = static_cast<std::size_t>(end - storage_.data()); }

private:
    void grow(std::size_t count);

    std::string storage_;
    std::size_t size_ = 0;
};

/// Makes users' text safe for a terminal: control characters and broken UTF-8 become \xNN.
std::string printable(std::string_view text);
/// The same, but control characters stay.
std::string valid_utf8(std::string_view text);

/// "1 page", "2 pages".
std::string counted(std::uint64_t count, std::string_view noun);
/// "482.1 MB", in powers of 1024.
std::string format_size(std::uint64_t bytes);

}  // namespace walkit
