// Reads the pages of a B-tree that may be damaged.
#pragma once

#include "heapfile/index/btree_key.h"
#include "heapfile/page/fork_pages.h"

namespace walkit {

/// A page that the server would refuse to read at all.
class UnreadablePage : public DataError {
public:
    using DataError::DataError;
};

/// Throws DataError unless the page is a sound metapage.
BtreeMeta btree_meta_of(PageView page);
/// Throws DataError unless it is a page of a tree, on that level, and not deleted.
BtreeSpecial btree_special_of(PageView page, std::uint32_t level);

/// Any thread may use it. Its DataErrors leave it to the caller to name the block.
class BtreeFile {
public:
    BtreeFile(ForkPages& pages, bool has_checksums)
        : pages_(pages), block_count_(pages.block_count()), has_checksums_(has_checksums) {}

    std::uint32_t block_count() const { return block_count_; }
    BtreeMeta read_meta() const;
    BtreeSpecial read_page(BlockNumber block, std::uint32_t level, Page out) const;

private:
    void read_any(BlockNumber block, Page out) const;

    ForkPages& pages_;
    std::uint32_t block_count_;
    bool has_checksums_;
};

/// The tuple of an item. Throws DataError unless it and its line pointer agree.
inline IndexTuple btree_item(PageView page, OffsetNumber offset) {
    const LinePointer pointer = page.line_pointer(offset);
    const IndexTuple tuple(page.slice(pointer.offset, pointer.length));
    if (tuple.size() != pointer.length || pointer.length % 8 != 0 ||
        (pointer.state != ItemState::normal && pointer.state != ItemState::dead)) [[unlikely]] {
        throw DataError("a tuple of {} bytes does not agree with its line pointer", tuple.size());
    }
    return tuple;
}

}  // namespace walkit
