#include "heapfile/cluster/status/transaction_status.h"

#include <algorithm>

namespace walkit {

void TransactionLog::clear_from(Xid next_xid) {
    // A page that no xid has reached yet will be created when one does.
    if (raw(next_xid) % xids_per_page == 0 ||
        (opens_page(next_xid) && !pages_.exists(page_of(next_xid)))) {
        return;
    }
    const MutableBytes rest = pages_.modify(page_of(next_xid)).subspan(byte_of(next_xid));
    rest[0] &= static_cast<Byte>((1U << shift_of(next_xid)) - 1);
    std::ranges::fill(rest.subspan(1), Byte{0});
}

}  // namespace walkit
