// Packs sorted leaf tuples into the pages that CREATE INDEX makes of them.
#pragma once

#include <memory>

#include "heapfile/index/btree_key.h"

namespace walkit {

/// Pages in the order in which they were finished.
class FinishedPages {
public:
    void add(BlockNumber block, PageView page);
    /// Moves the pages from `first` on to the end of `other`.
    void move_tail(std::size_t first, FinishedPages& other);
    /// Keeps the memory.
    void clear() { blocks_.clear(); }

    std::size_t size() const { return blocks_.size(); }
    BlockNumber block(std::size_t index) const { return blocks_[index]; }
    /// They lie side by side.
    Page page(std::size_t index) { return buffers_[index].page(); }

private:
    std::vector<BlockNumber> blocks_;
    std::vector<PageBuffer> buffers_;
};

class BtreeBuilder {
public:
    static constexpr std::size_t default_fillfactor = 90;

    /// `deduplicates` needs a key whose equal values have equal bytes.
    BtreeBuilder(const BtreeKey& key, std::size_t fillfactor, bool deduplicates)
        : key_(key), fillfactor_(fillfactor), deduplicates_(deduplicates) {}

    /// Takes the next tuple in the index's order. It has no posting list. Where the caller knows
    /// that the next one has another key, `ends_key` saves the comparison.
    void add(Bytes tuple, bool ends_key, FinishedPages& out);
    /// Gives the last page of each level, and then the metapage.
    void finish(FinishedPages& out);

    std::uint32_t block_count() const { return raw(next_block_); }

private:
    /// The last page of a level. Its first line pointer is kept for the high key.
    struct OpenPage {
        PageBuffer buffer;
        BlockNumber block{};
        BtreeSpecial special;
        std::size_t lower = 0;
        std::size_t upper = 0;
        /// What the fillfactor keeps free.
        std::size_t reserved = 0;
        /// The last item's posting list would not go into a high key, so it counts as free.
        std::size_t last_posting_size = 0;
        /// The pivot that will lead to it.
        ByteVector low_key;
    };

    void place(std::size_t level, Bytes item, std::size_t posting_size, FinishedPages& out);
    void open_level();
    void open_next_page(std::size_t level, FinishedPages& out);
    void place_group(FinishedPages& out);
    static void start_page(OpenPage& page, BlockNumber block);
    [[gnu::always_inline]] inline static void put_item(OpenPage& page, Bytes item);
    static void seal(OpenPage& page);

    const BtreeKey& key_;
    std::size_t fillfactor_;
    bool deduplicates_;
    BlockNumber next_block_{1};
    std::vector<std::unique_ptr<OpenPage>> levels_;  ///< From the leaves up.

    // Equal keys on their way into one posting list.
    std::array<Byte, max_btree_tuple_size> group_key_{};
    std::size_t group_key_size_ = 0;
    ByteVector later_addresses_;
};

}  // namespace walkit
