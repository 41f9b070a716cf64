// From a file as it is stored to its plain bytes.
#pragma once

#include "libwal/archive/file_name.h"
#include "libwal/archive/segments.h"

namespace walkit {

// All of these throw Error if the file is encrypted, and DataError if it is damaged.

/// A file that is not compressed is returned as it is. A SHA-1 in its name is checked.
SegmentPointer unpack_segment(const SegmentPointer& stored, const WalFileName& name,
                              std::uint32_t segment_size, SegmentMemory& memory);

/// Reads only as much as the header needs. Nothing if the segment was never written to.
std::optional<LogFormat> unpack_format(const SegmentPointer& stored, const WalFileName& name);

/// For a segment whose first page is blank: throws DataError if WAL follows all the same.
void require_unwritten(const SegmentPointer& stored, const WalFileName& name);

std::string unpack_history(const SegmentPointer& stored, const WalFileName& name);

}  // namespace walkit
