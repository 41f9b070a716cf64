// pgBackRest's block increments. A backup stores the blocks of a file that have changed, packed
// into super blocks that are compressed and encrypted each on its own. After them comes a map of
// the whole file, which also points into the backups before it.
#pragma once

#include <functional>

#include "heapfile/io/input_stream.h"

namespace walkit {

struct SuperBlock {
    std::uint32_t backup = 0;  ///< Its place in the manifest's list of references.
    std::uint64_t bundle = 0;  ///< 0 if the file is stored on its own.
    std::uint64_t offset = 0;
    std::uint64_t stored_size = 0;
    std::uint64_t plain_size = 0;
};

struct BlockIncrementMap {
    /// Consecutive blocks of one super block.
    struct Run {
        std::size_t super_block;
        std::uint64_t first;
        std::uint64_t count;
    };

    std::uint64_t block_size = 0;
    /// Those of one backup are in the order in which they are stored.
    std::vector<SuperBlock> super_blocks;
    /// In the order of the file.
    std::vector<Run> runs;

    /// Throws DataError.
    static BlockIncrementMap parse(Bytes bytes, std::uint64_t bytes_per_block,
                                   std::uint64_t checksum_size);
};

struct SuperBlockAccess {
    std::function<std::shared_ptr<const File>(const SuperBlock&)> open;
    /// Decrypts and decompresses.
    std::function<std::unique_ptr<InputStream>(std::unique_ptr<InputStream>)> decode;
};

/// The file from front to back. Each super block is read once.
std::unique_ptr<InputStream> open_block_increments(BlockIncrementMap map, SuperBlockAccess access,
                                                   std::string path);

}  // namespace walkit
