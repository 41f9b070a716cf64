// The compression libraries behind one interface.
#pragma once

#include "heapfile/io/decompress.h"

namespace walkit {

class Decoder {
public:
    Decoder() = default;
    Decoder(const Decoder&) = delete;
    Decoder& operator=(const Decoder&) = delete;
    virtual ~Decoder() = default;

    /// Decodes what it can, and takes the bytes read and written off the front of both spans.
    /// Returns whether the input may end here. Throws DataError with the bare cause, or Error
    /// if the stream needs more memory than is allowed.
    virtual bool step(Bytes& in, MutableBytes& out) = 0;
};

/// Null for Codec::none.
std::unique_ptr<Decoder> make_decoder(Codec codec);

/// The longest block, before or after compression, in a chain of bare LZ4 blocks.
inline constexpr std::uint32_t max_lz4_block_size = 1 << 16;

}  // namespace walkit
