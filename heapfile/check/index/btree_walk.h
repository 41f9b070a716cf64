// Walks a B-tree from its root, level by level, and checks each page against its parent, its
// neighbours and the order of the keys.
#pragma once

#include "heapfile/check/index/fault_list.h"

namespace walkit {

struct LeafEntry {
    BtreeLeafTuple tuple;
    OffsetNumber item = 0;
    bool is_killed = false;    ///< Scans pass over it.
    bool repeats_key = false;  ///< Of the entry before it on the page.
};

class LeafVisitor {
public:
    virtual ~LeafVisitor() = default;

    /// The leaves come in this many sections, numbered from the left.
    virtual void expect_sections(std::size_t count) = 0;
    /// One thread takes a section, and its leaves in order. It may throw DataError.
    virtual void visit(std::size_t section, std::size_t worker, BlockNumber block,
                       std::span<const LeafEntry> entries) = 0;
    /// For a leaf that a running server has changed. It shows which entries exist, but cannot show
    /// that any is wrong. It may throw DataError.
    virtual void visit_changed(std::size_t /*worker*/, std::span<const LeafEntry> /*entries*/) {}
};

/// Whether two tuples have equal keys: by their order if that is known, else by their bytes.
bool has_equal_keys(const BtreeKey& key, Bytes left, Bytes right);

/// Splits and deletions that a crash cut short are no faults. If `key` has no order, all but the
/// order is checked.
void walk_btree(const BtreeFile& file, const BtreeKey& key, LeafVisitor& visitor,
                IndexFaultList& faults, WorkerPool& pool);

}  // namespace walkit
