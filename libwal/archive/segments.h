// Runs of bytes, in a file or in memory, that are read as segments.
#pragma once

#include <mutex>

#include "heapfile/io/input_stream.h"
#include "libwal/log/segment_source.h"

namespace walkit {

using SegmentPointer = std::shared_ptr<const Segment>;

/// The part of a file that holds one stored file's bytes.
struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t length = UINT64_MAX;
};

SegmentPointer segment_in_file(std::shared_ptr<const File> file, Extent extent, std::string path,
                               bool is_partial);

std::unique_ptr<InputStream> stream_of(SegmentPointer segment);

struct CopyComparison {
    std::optional<std::uint64_t> first_difference;
    bool second_goes_further = false;
};

/// A partial copy that the other merely continues does not differ from it. Bytes missing from its
/// end count as zeros. With `may_be_unfinished`, either copy may be partial under a full name, as
/// in pg_wal.
CopyComparison compare_copies(const Segment& first, const Segment& second, std::uint32_t size,
                              bool may_be_unfinished = false);

/// Memory for segments. It is taken in chunks as data arrives, and reused, because the first
/// touch of fresh memory costs more than decompressing into it.
class SegmentMemory : public std::enable_shared_from_this<SegmentMemory> {
public:
    /// Reads up to `limit` bytes. A partial segment may end in the middle of a compressed stream.
    SegmentPointer read(InputStream& input, std::uint64_t limit, std::string path, bool is_partial);

private:
    class Held;

    ByteVector take_chunk();

    std::mutex mutex_;
    std::vector<ByteVector> spare_;
};

}  // namespace walkit
