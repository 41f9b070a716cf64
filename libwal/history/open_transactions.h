// What a reader of the log keeps for each transaction until the log says how it ended. Records name
// only their own subtransaction; the record that ends a transaction lists those that belong to it.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "libwal/rmgr/transaction/transaction_records.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {

inline bool prepares_transaction(const Record& record) {
    return record.rmgr == RmgrId::transaction &&
           (record.info & transaction_opcode::mask) == transaction_opcode::prepare;
}

/// After such a record, only prepared transactions are still open.
inline bool marks_restart(const Record& record) {
    return is_xlog_record(record, xlog_opcode::checkpoint_shutdown) ||
           is_xlog_record(record, xlog_opcode::end_of_recovery);
}

template <class Work>
class OpenTransactions {
public:
    using ByXid = std::unordered_map<Xid, Work>;

    /// The arguments are for the constructor, if the transaction has no work yet.
    template <class... Arguments>
    Work& of(Xid xid, Arguments&... arguments) {
        return open_.try_emplace(xid, arguments...).first->second;
    }
    const ByXid& all() const { return open_; }

    /// Calls `use(xid, work)` and forgets that work, if there is any.
    template <class Use>
    void take(Xid xid, Use use) {
        if (auto taken = open_.extract(xid)) {
            use(xid, taken.mapped());
        }
    }
    /// The same for a transaction that ends, and then each of its subtransactions.
    template <class Use>
    void take(const TransactionEnd& end, Use use) {
        const auto take_one = [&](Xid xid) {
            if (end.is_prepared) {
                prepared_.erase(xid);
            }
            take(xid, use);
        };
        take_one(end.xid);
        for (const Xid xid : end.subtransactions) {
            take_one(xid);
        }
    }

    void note_prepared(const PreparedState& state) {
        prepared_.insert(state.xid);
        for (const Xid xid : state.subtransactions) {
            prepared_.insert(xid);
        }
    }
    /// Those that a restart of the server cuts off, in no order.
    std::vector<Xid> unprepared() const {
        std::vector<Xid> xids;
        for (const auto& [xid, work] : open_) {
            if (!prepared_.contains(xid)) {
                xids.push_back(xid);
            }
        }
        return xids;
    }

private:
    ByXid open_;
    std::unordered_set<Xid> prepared_;
};

}  // namespace walkit
