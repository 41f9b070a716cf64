// From the item that an index entry points at to the version of its row that counts.
#pragma once

#include "heapfile/base/error.h"
#include "heapfile/cluster/status/outcomes.h"
#include "heapfile/heap/heap_page.h"

namespace walkit {

struct ChainMember {
    OffsetNumber offset = 0;  ///< 0 if the item leads to no tuple.
    RowFate fate;
};

/// The first version that no committed HOT update has replaced. `root` is an item of the page.
/// Throws DataError for a circle, and for a tuple that does not fit the page.
inline ChainMember follow_hot_chain(PageView page, OffsetNumber root, RowJudge& judge) {
    const LinePointer first = page.line_pointer(root);
    bool is_root = first.state != ItemState::redirect;
    OffsetNumber offset = is_root ? root : first.offset;
    for (std::size_t steps = 0; steps <= max_heap_tuples; ++steps, is_root = false) {
        if (offset == 0 || offset > page.item_count() ||
            page.line_pointer(offset).state != ItemState::normal) {
            return {};
        }
        const TupleView tuple = tuple_at(page, offset);
        if (((tuple.infomask2() & infomask2::heap_only) != 0) == is_root) {
            return {};
        }
        const RowFate fate = judge.fate_of(tuple);
        if (fate.removed != RowFate::Step::done ||
            (tuple.infomask2() & infomask2::hot_updated) == 0) {
            return {offset, fate};
        }
        offset = tuple.ctid().offset;
    }
    throw DataError("the HOT chain from item {} runs in a circle", root);
}

}  // namespace walkit
