// Opens an input as plain bytes in the database's encoding.
#pragma once

#include "heapfile/io/input_stream.h"
#include "heapfile/types/text_encoding.h"

namespace walkit {

/// The length of the UTF-8 byte order mark that a file starts with, or 0. Throws DataError if the
/// mark contradicts the encoding that the file is read in.
std::size_t byte_order_mark_size(std::string_view start, const TextEncoding& encoding,
                                 std::string_view path);

/// Has one of the two.
struct InputSource {
    std::unique_ptr<File> file;  ///< Needs no decoding, so threads can read parts of it at once.
    std::unique_ptr<InputStream> stream;

    const std::string& name() const { return file ? file->path() : stream->path(); }
};

/// "-" is standard input.
InputSource open_input(FileSystem& fs, const std::string& path, const TextEncoding& from,
                       const TextEncoding& to);

/// The stream itself if the two encodings need no conversion.
std::unique_ptr<InputStream> recode(std::unique_ptr<InputStream> stream, const TextEncoding& from,
                                    const TextEncoding& to);

}  // namespace walkit
