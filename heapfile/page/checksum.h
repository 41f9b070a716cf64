// The data page checksum.
#pragma once

#include "heapfile/page/page.h"

namespace walkit {

/// The checksum that the page should carry; its own checksum field counts as zero.
/// `block` counts from the start of the fork, not of the 1 GB file.
std::uint16_t compute_checksum(PageView page, BlockNumber block);

/// The same without vector instructions: what runs where the processor has none.
std::uint16_t compute_checksum_portable(PageView page, BlockNumber block);

/// Stores the checksum, unless the page is new: those carry none.
void set_checksum(Page page, BlockNumber block);

/// Why the server would refuse to read this page, or nothing if it would accept it.
std::optional<std::string> find_page_fault(PageView page, BlockNumber block, bool has_checksums);

}  // namespace walkit
