#include "heapfile/catalog/row_fate.h"

namespace walkit {

RowFate RowJudge::fate_of(TupleView tuple) {
    RowFate fate;
    if (tuple.has(infomask::xmin_committed)) {  // Frozen tuples have this bit too.
        fate.inserted = RowFate::Step::done;
    } else if (!tuple.has(infomask::xmin_invalid)) {
        fate.inserted = step_of(tuple.xmin());
    }
    fate.remover = remover_of(tuple);
    if (fate.remover != Xid::invalid) {
        fate.removed =
            tuple.has(infomask::xmax_committed) ? RowFate::Step::done : step_of(fate.remover);
    }
    return fate;
}

RowFate::Step RowJudge::step_of(Xid xid) {
    const TransactionStatus status = transactions_.status(xid);
    if (status == TransactionStatus::committed || later_commits_.contains(xid)) {
        return RowFate::Step::done;
    }
    return status == TransactionStatus::aborted ? RowFate::Step::not_done : RowFate::Step::open;
}

Xid RowJudge::remover_of(TupleView tuple) {
    if (tuple.has(infomask::xmax_invalid) || tuple.xmax_only_locks()) {
        return Xid::invalid;
    }
    if (!tuple.has(infomask::xmax_is_multi)) {
        return tuple.xmax();
    }
    for (const MultiXactMember member : multixacts_.members(MultiXactId{raw(tuple.xmax())})) {
        if (member.changed_row()) {
            return member.xid;
        }
    }
    return Xid::invalid;
}

}  // namespace walkit
