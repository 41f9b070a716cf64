// Holds what a tuple's header claims against how its transactions ended.
#pragma once

#include "heapfile/cluster/outcomes.h"

namespace walkit {

/// For one thread at a time. Where the status files do not know, the tuple is believed.
class TupleClaims {
public:
    explicit TupleClaims(const DataDirectory& cluster);

    /// Each of these gives the reason, or nothing if all is well.
    std::optional<std::string> find_wrong_hint(TupleView tuple);
    std::optional<std::string> why_not_all_visible(TupleView tuple);
    static std::optional<std::string> why_not_frozen(TupleView tuple);

private:
    enum class Fate : std::uint8_t { unknown, committed, aborted, prepared, never_ended };

    static std::string_view fate_text(Fate fate);
    Fate fate_of(Xid xid);
    /// The transaction that updated or deleted the row, whatever the hints say; else invalid.
    Xid remover_of(TupleView tuple);

    RowJudge judge_;
    Checkpoint checkpoint_;
    bool is_settled_;
};

}  // namespace walkit
