// Compares a tuple's hint bits and visibility with the outcomes of its transactions.
#pragma once

#include "heapfile/cluster/status/outcomes.h"

namespace walkit {

/// A sign that a status file is at fault, and not the tuple.
struct StatusDoubt {
    enum class Kind : std::uint8_t {
        lost_transaction,
        lost_multixact,
        forgotten_commit,  ///< The page says that it committed, and pg_xact that it never ended.
    };

    Kind kind;
    std::uint32_t id;  ///< An xid or a multixact.

    /// Doubts of one kind and group concern one file.
    std::uint32_t group() const { return id >> (kind == Kind::lost_multixact ? 10 : 20); }
};

/// For one thread at a time. Hint bits are trusted where the status files do not know the xid.
class TupleClaims {
public:
    /// For a comparison, where pg_xact is compared itself: it keeps no doubts.
    explicit TupleClaims(const DataDirectory& cluster);
    /// For a check. See CheckSetting.
    TupleClaims(const DataDirectory& cluster, bool is_consistent, bool knows_counters);

    /// Each of these gives the reason, or nothing if all is well.
    std::optional<std::string> find_wrong_hint(TupleView tuple);
    std::optional<std::string> why_not_all_visible(TupleView tuple, bool page_has_flag);
    static std::optional<std::string> why_not_frozen(TupleView tuple);

    std::span<const StatusDoubt> doubts() const { return doubts_; }
    void forget_doubts() { doubts_.clear(); }
    RowJudge& judge() { return judge_; }

private:
    enum class Fate : std::uint8_t { unknown, committed, aborted, prepared, never_ended };

    static std::string_view fate_text(Fate fate);
    /// `is_vouched` if the page says that it committed.
    Fate fate_of(Xid xid, bool is_vouched = false);
    std::optional<std::string> check_hint(std::string_view hint, Xid xid, bool says_committed);
    /// The transaction that updated or deleted the row, whatever the hints say; else invalid.
    Xid remover_of(TupleView tuple);
    void doubt(StatusDoubt::Kind kind, std::uint32_t id);

    RowJudge judge_;
    Checkpoint checkpoint_;
    bool is_consistent_;
    bool knows_counters_;
    bool keeps_doubts_ = true;
    std::vector<StatusDoubt> doubts_;
};

}  // namespace walkit
