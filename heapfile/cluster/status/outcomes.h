// How transactions ended, by pg_xact, pg_multixact and pg_twophase, and so whether a row version
// counts.
#pragma once

#include <unordered_set>

#include "heapfile/cluster/status/multixact.h"
#include "heapfile/cluster/status/transaction_status.h"
#include "heapfile/heap/tuple.h"

namespace walkit {

struct RowFate {
    enum class Step : std::uint8_t {
        not_done,
        open,  ///< Running, prepared or cut off by a crash.
        done,
        unknown,  ///< The status file that would tell is missing, short or damaged.
    };

    Step inserted{};
    Step removed{};
    Xid remover{};  ///< Who deleted or updated it; out of its multixact, if it has one.

    /// False also where it cannot be told: ask is_unknown.
    bool is_live() const {
        return inserted == Step::done && removed != Step::done && removed != Step::unknown;
    }
    /// Whether a lost status decides if the row is live.
    bool is_unknown() const {
        return inserted == Step::unknown ? removed != Step::done
                                         : inserted == Step::done && removed == Step::unknown;
    }
};

struct LostStatus {
    std::string file;   ///< "pg_xact/0003".
    std::string cause;  ///< "is missing".
};

/// `"pg_xact/0003" is missing`.
std::string to_string(const LostStatus& lost);

/// For salvage, which takes a transaction whose status is lost to have committed, as most do.
inline bool is_live_if_committed(RowFate fate) {
    return fate.inserted >= RowFate::Step::done && fate.removed < RowFate::Step::done;
}
/// Says that this was assumed.
std::string assumed_commit(const LostStatus& lost);

/// The status files that pg_control's checkpoint was writing to and that lack its pages. Replay
/// would make them anew, with every earlier transaction in them as never ended: so ask first.
std::vector<LostStatus> find_lost_status_files(const DataDirectory& directory);

/// For one thread at a time. It writes nothing, and keeps up to 8 MB of pg_xact. The directory must
/// outlive it.
class RowJudge {
public:
    explicit RowJudge(const DataDirectory& directory);

    /// Believes hint bits, as a server does.
    RowFate fate_of(TupleView tuple) {
        if (tuple.has(infomask::xmin_committed | infomask::xmax_invalid)) [[likely]] {
            return {RowFate::Step::done};
        }
        return judge(tuple);
    }

    RowFate::Step step_of(Xid xid) {
        if (xid != recent_xid_) {
            recent_step_ = look_up(xid);
            recent_xid_ = xid;
        }
        return recent_step_;
    }
    /// The member that updated or deleted the row; nothing if pg_multixact does not give one.
    std::optional<Xid> updater_in(MultiXactId multi);
    /// By pg_twophase, subtransactions included.
    bool is_prepared(Xid xid);

    /// For a tuple whose fate has an unknown step, and for what gave no answer above.
    LostStatus why_unknown(TupleView tuple);
    LostStatus why_unknown(Xid xid) const;
    LostStatus why_unknown(MultiXactId multi);

    /// For a commit that is later than the directory's pg_xact.
    void note_commit(Xid xid);

private:
    struct StatusPage {
        SlruPage number = -1;
        ByteVector bytes;  ///< Empty if the files lack it.
    };

    RowFate judge(TupleView tuple);
    RowFate::Step insertion_of(TupleView tuple);
    RowFate::Step look_up(Xid xid);

    const DataDirectory* directory_;
    /// A server that did not stop cleanly had status pages that it never wrote.
    bool may_lag_;
    TransactionLog transactions_;
    MultiXactLog multixacts_;
    std::vector<StatusPage> pages_;
    Xid recent_xid_ = Xid::invalid;
    RowFate::Step recent_step_ = RowFate::Step::not_done;
    MultiXactId recent_multi_ = MultiXactId::invalid;
    std::optional<Xid> recent_updater_;
    std::optional<std::unordered_set<Xid>> prepared_;
    std::unordered_set<Xid> later_commits_;
};

}  // namespace walkit
