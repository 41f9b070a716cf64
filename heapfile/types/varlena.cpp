#include "heapfile/types/varlena.h"

#include <lz4.h>

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"
#include "heapfile/base/pglz.h"

namespace walkit {
namespace {

bool append_lz4(Bytes plain, ByteVector& out) {
    const std::size_t start = out.size();
    const int size = static_cast<int>(plain.size());
    const int room = LZ4_compressBound(size);
    out.resize(start + room);
    const int used = LZ4_compress_default(as_text(plain).data(),
                                          reinterpret_cast<char*>(&out[start]), size, room);
    out.resize(start + used);
    return used > 0;
}

}  // namespace

Varlena read_varlena(Bytes stored) {
    Cursor in(stored);
    const auto first = in.peek<Byte>();
    if (first == 0x01) {
        if (in.read<std::uint16_t>() != ToastPointer::header) {
            throw DataError("a TOAST pointer has the unknown tag {}", stored[1]);
        }
        return {VarlenaForm::external, in.read_bytes(sizeof(ToastPointer)), in.position()};
    }
    if ((first & 1) != 0) {
        in.skip(1);
        return {VarlenaForm::plain, in.read_bytes((first >> 1) - 1), in.position()};
    }
    const std::size_t size = in.read<std::uint32_t>() >> 2;
    if (size < long_varlena_header_size) {
        throw DataError("a value of {} bytes is shorter than its header", size);
    }
    return {(first & 2) != 0 ? VarlenaForm::compressed : VarlenaForm::plain,
            in.read_bytes(size - long_varlena_header_size), size};
}

bool compress_value(Bytes plain, ToastCompression method, ByteVector& out) {
    const std::size_t start = out.size();
    append_value(out, size_and_method(plain.size(), method));
    const bool compressed =
        method == ToastCompression::lz4 ? append_lz4(plain, out) : pglz_compress(plain, out);
    // The long header and its alignment must not eat up the gain.
    if (compressed && out.size() - start + long_varlena_header_size + 2 < plain.size()) {
        return true;
    }
    out.resize(start);
    return false;
}

ByteVector decompress_value(Bytes payload) {
    Cursor in(payload);
    const auto word = in.read<std::uint32_t>();
    const std::size_t size = word & max_varlena_size;
    const Bytes packed = in.read_rest();
    constexpr std::size_t best_ratio = 256;  // Of either method.
    if (size > packed.size() * best_ratio) {
        throw DataError("{} compressed bytes cannot hold a value of {}", packed.size(), size);
    }
    ByteVector plain(size);
    if (word >> 30 == raw(ToastCompression::pglz)) {
        pglz_decompress(packed, plain);
    } else if (word >> 30 != raw(ToastCompression::lz4)) {
        throw DataError("a value has the unknown compression method {}", word >> 30);
    } else if (LZ4_decompress_safe(as_text(packed).data(), reinterpret_cast<char*>(plain.data()),
                                   static_cast<int>(packed.size()),
                                   static_cast<int>(size)) != static_cast<int>(size)) {
        throw DataError("a value compressed with lz4 is damaged");
    }
    return plain;
}

}  // namespace walkit
