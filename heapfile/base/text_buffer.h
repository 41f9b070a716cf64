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

class TextBuffer {
public:
    /// Appends text, characters, integers (in decimal), the types above and those of types.h.
    /// An Lsn prints as %X/%X and a Timestamp as pg_waldump prints it, in the local zone.
    template <class... Parts>
    [[gnu::always_inline]] void put(const Parts&... parts) {
        (put_one(parts), ...);
    }

    /// For text that is not worth spelling out with put.
    template <class... Args>
    void format(fmt::format_string<Args...> pattern, Args&&... args) {
        put_one(fmt::vformat(pattern, fmt::make_format_args(args...)));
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

    [[gnu::always_inline]] void put_one(std::string_view text) {
        char* const at = room_for(text.size());
        size_ += text.size();
        std::char_traits<char>::copy(at, text.data(), text.size());
    }
    [[gnu::always_inline]] void put_one(const char* text) { put_one(std::string_view(text)); }
    [[gnu::always_inline]] void put_one(char character) {
        char* const at = room_for(1);
        ++size_;
        *at = character;
    }
    void put_one(bool) = delete;  // Each description spells truth its own way.
    template <std::unsigned_integral T>
    void put_one(T value) {
        put_unsigned(value);
    }
    template <std::signed_integral T>
    void put_one(T value) {
        put_signed(value);
    }
    template <PrintsAsNumber T>
    void put_one(T value) {
        put_unsigned(raw(value));
    }
    void put_one(UpperHex hex);
    void put_one(LowerHex hex);
    void put_one(Padded number);
    void put_one(Lsn lsn);
    void put_one(const Locator& locator);
    void put_one(Timestamp time);
    void put_unsigned(std::uint64_t value);
    void put_signed(std::int64_t value);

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
