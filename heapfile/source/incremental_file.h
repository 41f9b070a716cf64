// What pg_basebackup --incremental stores in place of a relation's file, and its backup_label.
#pragma once

#include "heapfile/base/types.h"
#include "heapfile/io/input_stream.h"

namespace walkit {

struct IncrementalHeader {
    /// Below this, a block that the file lacks is taken from an older backup. From here on it is
    /// all zeros.
    std::uint32_t inherited_blocks = 0;
    /// The blocks that follow the header, in that order.
    std::vector<std::uint32_t> blocks;

    /// Leaves `input` at the first block. Throws DataError.
    static IncrementalHeader read(InputStream& input, std::uint64_t file_size);
    /// Of the whole file that it stands for.
    std::uint32_t block_count() const;
};

/// "base/5/INCREMENTAL.16384" for "base/5/16384".
std::string incremental_path(std::string_view path);
/// The reverse. Any other path stays as it is.
std::string combined_path(std::string_view path);

struct IncrementalLabel {
    /// As a full backup would have it.
    std::string text;
    /// The start of the backup that this one builds on; invalid if there is none.
    Lsn parent_start{};
    TimelineId parent_timeline{};

    /// Throws DataError.
    static IncrementalLabel parse(std::string_view label);
};

}  // namespace walkit
