// Streams over part of a file, over memory, and ahead of their reader.
#pragma once

#include "heapfile/io/input_stream.h"

namespace walkit {

/// Moves as many bytes as fit off the front of `from`, and returns their count.
std::size_t take_front(Bytes& from, MutableBytes out);

/// It ends early where the file does.
std::unique_ptr<InputStream> stream_of_extent(std::shared_ptr<const File> file,
                                              std::uint64_t offset, std::uint64_t length);

/// Borrows the bytes.
std::unique_ptr<InputStream> stream_of_bytes(Bytes bytes, std::string path);

/// Reads `input` on a thread of its own, a few megabytes ahead, so that decompressing and using
/// the bytes take a core each. An error is thrown when the reader gets to it.
std::unique_ptr<InputStream> stream_ahead(std::unique_ptr<InputStream> input);

/// Throws DataError if there is more than `limit`.
std::string read_to_end(InputStream& input, std::size_t limit);

}  // namespace walkit
