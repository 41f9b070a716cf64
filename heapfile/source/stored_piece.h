// The stored bytes of a backup's files, read on several threads and with few requests.
#pragma once

#include <functional>

#include "heapfile/io/input_stream.h"

namespace walkit {

struct StoredPiece {
    std::string path;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
    /// It is the file to its end, and `length` is only what to expect.
    bool is_whole_file = false;
};

/// Throws DataError if there is none: a backup has lost it.
std::shared_ptr<const File> open_stored_file(FileSystem& fs, const std::string& path);

using PieceOpener = std::function<std::unique_ptr<InputStream>()>;

/// Calls `visit` for each piece, the longest first. Small neighbours in one file are fetched
/// together when the first of them is opened.
void for_each_piece(FileSystem& fs, std::span<const StoredPiece> pieces, std::size_t jobs,
                    const std::function<void(std::size_t index, const PieceOpener&)>& visit);

}  // namespace walkit
