// Decides which rows go on which page, and where COPY would end a batch. This is the one step that
// sees every row in order, so it does nothing else.
#pragma once

#include "heapfile/base/version.h"
#include "libwal/load/encode/row_block.h"
#include "libwal/load/write/spare_pages.h"

namespace walkit {

/// Pages that follow one another and will get no more rows.
struct PagePlan {
    struct PlannedPage {
        const RowBlock* block;
        std::span<const RowBlock::Row> rows;
        /// Whether it is the first to set bits on its page of the visibility map.
        bool opens_map_page;
    };

    BlockNumber first_block{};
    std::vector<PlannedPage> pages;
    /// The rows of the first page, some of which may have come with earlier blocks.
    RowBlock first_page_rows;

    /// Where the block's own rows lie: they go on from this address, except that each of these
    /// rows is the first of the next page.
    ItemPointer next_address;
    std::vector<std::size_t> page_starts;
};

class PagePlanner {
public:
    /// `first_page` is what `first_block` holds already: an empty page if it is new.
    /// Row by row, a page enters the visibility map only if all its rows are frozen.
    PagePlanner(BlockNumber first_block, PageView first_page, std::size_t fillfactor,
                bool row_by_row);

    /// Marks the rows that end a batch and lists the pages that they complete. The plan borrows
    /// from `block`. The rows of the last page are copied and kept for the next call.
    void place(RowBlock& block, PagePlan& plan);
    /// Ends a COPY command, and with it a batch.
    void end_command(PgVersion version);
    /// Lists the last page.
    void finish(PagePlan& plan);

private:
    void close_page(const RowBlock& block, std::span<const RowBlock::Row> rows, PagePlan& plan);

    std::size_t reserved_;  ///< What the fillfactor keeps free.
    bool row_by_row_;
    BlockNumber block_;
    RowBlock open_rows_;
    std::size_t free_bytes_;
    std::size_t item_count_;
    bool command_has_rows_ = false;
    std::size_t batch_rows_ = 0;
    std::size_t batch_bytes_ = 0;
    BlockNumber last_map_block_ = BlockNumber::invalid;
    BlockNumber map_block_at_command_start_ = BlockNumber::invalid;
    SparePages spare_pages_;
};

}  // namespace walkit
