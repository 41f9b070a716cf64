// Reads a file or a pipe as plain bytes, whatever it was compressed with.
#pragma once

#include "heapfile/base/error.h"
#include "heapfile/io/input_stream.h"

namespace walkit {

enum class Codec : std::uint8_t {
    none,
    gzip,
    bzip2,
    xz,
    lzma,
    zstd,
    lz4,
    lz4_blocks,
    brotli,
    zlib
};

/// How many of a file's first bytes find_codec wants to see.
inline constexpr std::size_t codec_probe_size = 16;

/// The first bytes decide. The name's suffix counts only for formats that have no signature.
/// Throws Error for a known format that cannot be read, such as Snappy.
Codec find_codec(Bytes start, std::string_view path);

/// Whether a file name's suffix, such as "gz", is one that compressors add.
bool is_compression_suffix(std::string_view suffix);

/// A compressed stream ends too early. Every byte that could be decoded has been returned.
class CutStreamError : public DataError {
public:
    using DataError::DataError;
};

/// Memory is bounded and checksums are verified; streams joined end to end read as one. Reading
/// throws DataError with the path and the position. Input that is not compressed passes through.
std::unique_ptr<InputStream> open_decompressed(std::unique_ptr<InputStream> input);
std::unique_ptr<InputStream> open_decompressed(std::unique_ptr<File> file);
/// For a codec that is known, whatever the first bytes and the name are.
std::unique_ptr<InputStream> open_decompressed(std::unique_ptr<InputStream> input, Codec codec);

}  // namespace walkit
