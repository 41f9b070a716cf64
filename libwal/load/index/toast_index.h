// Appends to the B-tree of a TOAST table. New keys are above all old ones, so only the last page of
// each level is ever needed again.
#pragma once

#include "heapfile/index/btree_insertion.h"
#include "libwal/load/encode/row_batch.h"
#include "libwal/load/write/staged_fork.h"
#include "libwal/log/log_writer.h"

namespace walkit {

/// Every few splits, the pages that have changed are logged as images in one record, so that the
/// tree is whole wherever a recovery stops.
class ToastIndexWriter final : private EditableBtree {
public:
    /// `log` is null if the pages are not logged. Throws Error if the index cannot be extended.
    ToastIndexWriter(StagedFork& fork, LogWriter* log, Xid xid);

    /// No key in the index has a higher value id.
    Oid highest_old_value() const { return highest_old_value_; }

    void add(ToastKey key, ItemPointer row);
    void finish() { publish(); }

private:
    Page page(BlockNumber block) override;
    BlockNumber extend() override;

    void find_highest_value();
    void publish();
    [[noreturn]] void refuse(const DataError& cause) const;

    StagedFork& fork_;
    LogWriter* log_;
    Xid xid_;
    BlockNumber next_block_;
    BlockNumber first_unpublished_;
    Oid highest_old_value_{};
    SystemIndexKey columns_;
    std::map<BlockNumber, PageBuffer> pages_;
    std::vector<BlockNumber> changed_;
};

}  // namespace walkit
