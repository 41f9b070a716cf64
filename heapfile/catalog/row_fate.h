// Whether a row version counts, by its hint bits, pg_xact and the multixacts.
#pragma once

#include <unordered_set>

#include "heapfile/cluster/multixact.h"
#include "heapfile/cluster/transaction_status.h"
#include "heapfile/heap/tuple.h"

namespace walkit {

struct RowFate {
    /// `open` is running, prepared or cut off by a crash.
    enum class Step : std::uint8_t { not_done, open, done };

    Step inserted{};
    Step removed{};
    Xid remover{};  ///< Who deleted or updated it; out of its multixact, if it has one.

    bool is_live() const { return inserted == Step::done && removed != Step::done; }
};

/// For one thread at a time. It writes nothing.
class RowJudge {
public:
    explicit RowJudge(const DataDirectory& directory)
        : transactions_(directory), multixacts_(directory) {}

    RowFate fate_of(TupleView tuple);

    /// For a commit that is later than the directory's pg_xact.
    void note_commit(Xid xid) { later_commits_.insert(xid); }

private:
    RowFate::Step step_of(Xid xid);
    Xid remover_of(TupleView tuple);

    TransactionLog transactions_;
    MultiXactLog multixacts_;
    std::unordered_set<Xid> later_commits_;
};

}  // namespace walkit
