// Values of variable width as they lie in a tuple: plain with a long or short header, compressed,
// or a pointer into a TOAST table.
#pragma once

#include "heapfile/base/bytes.h"
#include "heapfile/base/types.h"

namespace walkit {

inline constexpr std::size_t long_varlena_header_size = 4;
/// A value this short gets a header of one byte and no alignment.
inline constexpr std::size_t max_short_varlena_payload = 126;
/// Header included.
inline constexpr std::size_t max_varlena_size = 0x3FFFFFFF;

constexpr Byte short_varlena_header(std::size_t payload) {
    return static_cast<Byte>((payload + 1) << 1 | 1);
}
constexpr std::uint32_t long_varlena_header(std::size_t payload, bool compressed = false) {
    return static_cast<std::uint32_t>((payload + long_varlena_header_size) << 2 |
                                      (compressed ? 2 : 0));
}

enum class ToastCompression : std::uint8_t { pglz, lz4 };

/// A size and a compression method share one word, in compressed values and in TOAST pointers.
constexpr std::uint32_t size_and_method(std::size_t size, ToastCompression method) {
    return static_cast<std::uint32_t>(size) | std::uint32_t{raw(method)} << 30;
}

/// As stored, unaligned, after the two bytes of `header`.
struct ToastPointer {
    static constexpr std::uint16_t header = 18 << 8 | 0x01;
    static constexpr std::size_t stored_size = 18;

    std::uint32_t plain_size;  ///< Uncompressed, with a long header.
    std::uint32_t stored_size_and_method;
    Oid value;
    Oid toast_table;
};

enum class VarlenaForm : std::uint8_t { plain, compressed, external };

struct Varlena {
    VarlenaForm form;
    Bytes payload;     ///< After the header; for an external value, a ToastPointer.
    std::size_t size;  ///< With the header.
};

/// Reads the value that `stored` starts with. Throws DataError.
Varlena read_varlena(Bytes stored);

/// Appends a compressed value's payload to `out`; false, with `out` as it was, if it does not pay.
bool compress_value(Bytes plain, ToastCompression method, ByteVector& out);

/// Expands a compressed value's payload. Throws DataError.
ByteVector decompress_value(Bytes payload);

}  // namespace walkit
