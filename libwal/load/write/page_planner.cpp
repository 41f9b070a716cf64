#include "libwal/load/write/page_planner.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/heap/visibility_map.h"

namespace walkit {
namespace {

/// COPY inserts the rows that it has gathered when they reach either of these.
constexpr std::size_t rows_per_batch = 1000;
constexpr std::size_t input_bytes_per_batch = 65535;

}  // namespace

PagePlanner::PagePlanner(BlockNumber first_block, PageView first_page, std::size_t fillfactor,
                         bool row_by_row)
    : reserved_(page_size * (100 - fillfactor) / 100),
      row_by_row_(row_by_row),
      block_(first_block),
      free_bytes_(first_page.hole_size()),
      item_count_(first_page.item_count()) {
    spare_pages_.start_command(block_ + (item_count_ > 0 ? 1 : 0));
}

void PagePlanner::place(RowBlock& block, PagePlan& plan) {
    plan.pages.clear();
    plan.page_starts.clear();
    plan.next_address = {block_, static_cast<OffsetNumber>(item_count_ + 1)};
    const std::span<RowBlock::Row> rows = block.rows();
    command_has_rows_ = command_has_rows_ || !rows.empty();
    std::size_t page_start = 0;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        RowBlock::Row& row = rows[index];
        const std::size_t needed = max_align(row.tuple_size) + line_pointer_size;
        // An empty page takes any row, whatever the fillfactor.
        if ((needed + reserved_ > free_bytes_ && item_count_ > 0) ||
            item_count_ >= max_heap_tuples) {
            close_page(block, rows.subspan(page_start, index - page_start), plan);
            plan.page_starts.push_back(page_start = index);
        }
        free_bytes_ -= needed;
        ++item_count_;
        batch_bytes_ += row.input_size;
        if (++batch_rows_ == rows_per_batch || batch_bytes_ >= input_bytes_per_batch) {
            row.ends_batch = true;
            spare_pages_.end_batch(block_);
            batch_rows_ = batch_bytes_ = 0;
        }
    }
    open_rows_.append(block, rows.subspan(page_start));
}

void PagePlanner::end_command(PgVersion version) {
    const std::span<RowBlock::Row> rows = open_rows_.rows();
    if (!std::exchange(command_has_rows_, false)) {
        return;
    }
    rows.back().ends_batch = true;
    batch_rows_ = batch_bytes_ = 0;
    spare_pages_.end_batch(block_);

    const BlockNumber map_block =
        rows.front().frozen ? visibility_map_block(block_) : last_map_block_;
    const bool map_grew = std::exchange(map_block_at_command_start_, map_block) != map_block;
    const bool leaves_page =
        version >= PgVersion::v16 && !row_by_row_ && map_grew && spare_pages_.take_last();
    if (leaves_page) {
        free_bytes_ = 0;
    }
    spare_pages_.start_command(block_ + (leaves_page ? 2 : 1));
}

void PagePlanner::finish(PagePlan& plan) {
    plan.pages.clear();
    close_page(open_rows_, {}, plan);
}

void PagePlanner::close_page(const RowBlock& block, std::span<const RowBlock::Row> rows,
                             PagePlan& plan) {
    PagePlan::PlannedPage page{&block, rows, false};
    if (plan.pages.empty()) {
        open_rows_.append(block, rows);
        std::swap(open_rows_, plan.first_page_rows);
        open_rows_.clear();
        page = {&plan.first_page_rows, plan.first_page_rows.rows(), false};
        plan.first_block = block_;
    }
    // The table's old last page may have had no room for the first row.
    if (!page.rows.empty()) {
        const auto deciding = page.rows.first(row_by_row_ ? page.rows.size() : 1);
        if (last_map_block_ != visibility_map_block(block_) &&
            std::all_of(deciding.begin(), deciding.end(),
                        [](const auto& row) { return row.frozen; })) {
            page.opens_map_page = true;
            last_map_block_ = visibility_map_block(block_);
        }
        plan.pages.push_back(page);
    }
    block_ = block_ + 1;
    if (block_ == BlockNumber::invalid) {
        throw Error("the table would pass the server's limit of {} pages", raw(block_) - 1);
    }
    free_bytes_ = page_size - page_header_size;
    item_count_ = 0;
}

}  // namespace walkit
