// Appends to the B-tree of a TOAST table. New keys are above all old ones, so only the rightmost
// page of each level changes.
#pragma once

#include <deque>

#include "heapfile/index/btree_page.h"
#include "libwal/load/encode/row_batch.h"
#include "libwal/load/write/staged_fork.h"
#include "libwal/log/log_writer.h"

namespace walkit {

/// After each split, the pages that have changed are logged as images in one record, so that the
/// tree is whole wherever a recovery stops.
class ToastIndexWriter {
public:
    /// `log` is null if the pages are not logged. Throws Error if the index cannot be extended.
    ToastIndexWriter(StagedFork& fork, LogWriter* log, Xid xid);

    /// No key in the index has a higher value id.
    Oid highest_old_value() const { return highest_old_value_; }

    void add(ToastKey key, ItemPointer row);
    void finish() { publish(); }

private:
    struct NumberedPage {
        PageBuffer buffer;
        BlockNumber block{};
    };

    void read_right_edge();
    NumberedPage new_page(std::uint32_t level);
    /// Starts the next page of a level with `item`, and returns the pivot for the level above.
    ByteVector split(std::uint32_t level, Bytes item);
    void publish();
    void log_and_write(std::span<NumberedPage> pages);

    StagedFork& fork_;
    LogWriter* log_;
    Xid xid_;
    BlockNumber next_block_;
    Oid highest_old_value_{};
    NumberedPage metapage_;
    std::deque<NumberedPage> right_edge_;    ///< From the leaf up.
    std::vector<NumberedPage> left_halves_;  ///< Of the splits since the last record.
    BlockNumber first_unpublished_;
};

}  // namespace walkit
