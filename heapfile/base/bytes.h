// Views of raw bytes, and unaligned access to the little-endian values in them.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

namespace walkit {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8,
              "walkit reads the files of 64-bit little-endian servers in place");

using Byte = std::uint8_t;
using Bytes = std::span<const Byte>;
using MutableBytes = std::span<Byte>;
using ByteVector = std::vector<Byte>;

template <class T>
concept Plain = std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>;

/// Unchecked: for places whose bounds are already known. Otherwise use a Cursor.
template <Plain T>
T load(const Byte* at) {
    T value;
    std::memcpy(static_cast<void*>(&value), at, sizeof value);
    return value;
}

template <Plain T>
void store(Byte* at, const T& value) {
    std::memcpy(at, &value, sizeof value);
}

/// Like memcpy, but an empty source may be null. Returns the end of the copy.
inline Byte* copy_bytes(Byte* to, Bytes from) {
    if (!from.empty()) {
        std::memcpy(to, from.data(), from.size());
    }
    return to + from.size();
}

template <Plain T>
Bytes bytes_of(const T& value) {
    return {reinterpret_cast<const Byte*>(&value), sizeof value};
}

inline Bytes as_bytes(std::string_view text) {
    return {reinterpret_cast<const Byte*>(text.data()), text.size()};
}

inline std::string_view as_text(Bytes bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline void append(ByteVector& out, Bytes bytes) {
    out.insert(out.end(), bytes.begin(), bytes.end());
}

template <Plain T>
void append_value(ByteVector& out, const T& value) {
    const std::size_t at = out.size();
    out.resize(at + sizeof value);
    store(out.data() + at, value);
}

inline bool all_zero(Bytes bytes) {
    return bytes.empty() ||
           (bytes[0] == 0 && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

/// `alignment` is a power of two.
constexpr std::size_t align_up(std::size_t size, std::size_t alignment) {
    return (size + alignment - 1) & ~(alignment - 1);
}

/// The server aligns tuples and records to 8 bytes.
constexpr std::size_t max_align(std::size_t size) {
    return align_up(size, 8);
}

}  // namespace walkit
