#include "libwal/log/record.h"

#include <lz4.h>
#include <zstd.h>

#include <memory>

#include "heapfile/base/error.h"
#include "heapfile/base/pglz.h"

namespace walkit {
namespace {

void decompress_image(const BlockRef& ref, MutableBytes out) {
    std::size_t produced = out.size();
    if (ref.compression == ImageCompression::pglz) {
        pglz_decompress(ref.image, out);
    } else if (ref.compression == ImageCompression::lz4) {
        produced =
            LZ4_decompress_safe(as_text(ref.image).data(), reinterpret_cast<char*>(out.data()),
                                static_cast<int>(ref.image.size()), static_cast<int>(out.size()));
    } else {
        thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(
            ZSTD_createDCtx(), ZSTD_freeDCtx);
        if (!context) {
            throw std::bad_alloc();
        }
        produced = ZSTD_decompressDCtx(context.get(), out.data(), out.size(), ref.image.data(),
                                       ref.image.size());
    }
    if (produced != out.size()) {
        throw DataError("the image of block reference {} does not decompress", ref.id);
    }
}

}  // namespace

void Record::throw_no_block(std::uint8_t id) {
    throw DataError("block reference {} is missing", id);
}

void restore_image(const BlockRef& ref, Page out) {
    const MutableBytes hole = out.slice(ref.hole_offset, ref.hole_length);
    const std::size_t stored_size = page_size - hole.size();
    Byte* const after_hole = hole.data() + hole.size();
    if (ref.compression != ImageCompression::none) {
        decompress_image(ref, out.slice(0, stored_size));
        std::memmove(after_hole, hole.data(), stored_size - ref.hole_offset);
    } else if (ref.image.size() == stored_size) {
        copy_bytes(out.data(), ref.image.first(ref.hole_offset));
        copy_bytes(after_hole, ref.image.subspan(ref.hole_offset));
    } else {
        throw DataError("block reference {} has no whole image", ref.id);
    }
    std::memset(hole.data(), 0, hole.size());
}

}  // namespace walkit
