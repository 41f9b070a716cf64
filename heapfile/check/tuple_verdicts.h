// Holds what a tuple's header claims against what pg_xact and pg_multixact recorded.
#pragma once

#include "heapfile/cluster/multixact.h"
#include "heapfile/cluster/transaction_status.h"
#include "heapfile/heap/tuple.h"

namespace walkit {

/// For one thread at a time. Where the logs do not know, the tuple is believed.
class TupleVerdicts {
public:
    explicit TupleVerdicts(const DataDirectory& cluster);

    /// Each of these gives the reason, or nothing if all is well. They throw DataError if
    /// pg_multixact is damaged.
    std::optional<std::string> find_wrong_hint(TupleView tuple);
    std::optional<std::string> why_not_all_visible(TupleView tuple);
    static std::optional<std::string> why_not_frozen(TupleView tuple);

private:
    enum class Fate : std::uint8_t { unknown, committed, aborted, prepared, never_ended };

    static std::string_view fate_text(Fate fate);
    Fate fate_of(Xid xid);
    /// The transaction that updated or deleted the row; invalid if there is none.
    Xid remover_of(TupleView tuple);

    TransactionLog transactions_;
    MultiXactLog multixacts_;
    Checkpoint checkpoint_;
    bool is_settled_;
    std::vector<Xid> prepared_;
};

}  // namespace walkit
