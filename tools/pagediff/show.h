// Prints one page, or a whole visibility map, decoded.
#pragma once

#include "heapfile/base/text_buffer.h"
#include "heapfile/inspect/stored_relations.h"

namespace walkit {

enum class ShowAs : std::uint8_t { text, json };

/// `stored` is a single file's. Without blocks: all of a visibility map, and otherwise the first
/// page. Returns false if a page is damaged; throws Error if the file does not hold a block.
bool show_file(FileSystem& fs, const StoredRelations& stored, Fork fork,
               std::span<const BlockNumber> blocks, ShowAs style, TextBuffer& out);

}  // namespace walkit
