// Reads fields from untrusted bytes. Every read is checked and throws DataError when short.
#pragma once

#include "heapfile/base/bytes.h"

namespace walkit {

[[noreturn]] void throw_short_read(std::size_t position, std::size_t wanted, std::size_t size);
[[noreturn]] void throw_leftover_bytes(std::size_t position, std::size_t size);

/// An array inside borrowed bytes, which need not be aligned.
template <Plain T>
class PackedArray {
public:
    class Iterator {
    public:
        explicit Iterator(const Byte* at) : at_(at) {}
        T operator*() const { return load<T>(at_); }
        Iterator& operator++() {
            at_ += sizeof(T);
            return *this;
        }
        friend bool operator==(Iterator, Iterator) = default;

    private:
        const Byte* at_;
    };

    PackedArray() = default;
    explicit PackedArray(Bytes bytes) : bytes_(bytes.first(bytes.size() / sizeof(T) * sizeof(T))) {}

    std::size_t size() const { return bytes_.size() / sizeof(T); }
    bool empty() const { return bytes_.empty(); }
    Bytes bytes() const { return bytes_; }
    Iterator begin() const { return Iterator(bytes_.data()); }
    Iterator end() const { return Iterator(bytes_.data() + bytes_.size()); }

    T operator[](std::size_t index) const {
        if (index >= size()) [[unlikely]] {
            throw_short_read(index * sizeof(T), sizeof(T), bytes_.size());
        }
        return load<T>(bytes_.data() + index * sizeof(T));
    }

private:
    Bytes bytes_;
};

class Cursor {
public:
    explicit Cursor(Bytes bytes) : bytes_(bytes) {}

    std::size_t position() const { return position_; }
    std::size_t remaining() const { return bytes_.size() - position_; }
    bool at_end() const { return remaining() == 0; }

    // Forced inline here and below: in a whole-program build the compiler runs out of budget first.
    [[gnu::always_inline]] Bytes read_bytes(std::size_t count) {
        if (count > remaining()) [[unlikely]] {
            throw_short_read(position_, count, bytes_.size());
        }
        const Bytes taken(bytes_.data() + position_, count);
        position_ += count;
        return taken;
    }

    template <Plain T>
    [[gnu::always_inline]] T read() {
        return load<T>(read_bytes(sizeof(T)).data());
    }

    template <Plain T>
    T peek() const {
        return Cursor(*this).read<T>();
    }

    bool read_bool() { return read<Byte>() != 0; }

    template <Plain T>
    PackedArray<T> read_array(std::uint32_t count) {
        return PackedArray<T>(read_bytes(std::size_t{count} * sizeof(T)));
    }

    [[gnu::always_inline]] Bytes read_rest() { return read_bytes(remaining()); }

    /// Text up to a NUL, which is consumed too.
    std::string_view read_c_string();
    /// A field of `size` bytes whose text ends at the first NUL, if any.
    std::string_view read_padded_string(std::size_t size);

    void skip(std::size_t count) { read_bytes(count); }
    /// Skips to a multiple of `alignment`, counted from the first byte.
    void align(std::size_t alignment) { skip(align_up(position_, alignment) - position_); }

    void expect_end() const {
        if (!at_end()) [[unlikely]] {
            throw_leftover_bytes(position_, bytes_.size());
        }
    }

private:
    Bytes bytes_;
    std::size_t position_ = 0;
};

}  // namespace walkit
