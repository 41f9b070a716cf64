// One fork of one relation as a row of pages, wherever they are kept.
#pragma once

#include "heapfile/page/page.h"

namespace walkit {

class ForkPages {
public:
    ForkPages() = default;
    ForkPages(const ForkPages&) = delete;
    ForkPages& operator=(const ForkPages&) = delete;
    virtual ~ForkPages() = default;

    virtual bool exists() = 0;
    virtual std::uint32_t block_count() = 0;
    /// A block past the end reads as zeros.
    virtual void read(BlockNumber block, Page out) = 0;
    /// Creates the fork, and extends it with zero pages, if need be. Sets the checksum.
    virtual void write(BlockNumber block, PageView content) = 0;
    /// Never extends.
    virtual void truncate(std::uint32_t blocks) = 0;
};

}  // namespace walkit
