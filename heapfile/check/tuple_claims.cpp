#include "heapfile/check/tuple_claims.h"

#include "heapfile/inspect/cluster_position.h"

namespace walkit {

TupleClaims::TupleClaims(const DataDirectory& cluster)
    : TupleClaims(cluster, ClusterPosition::of(cluster).is_consistent(), false) {
    keeps_doubts_ = false;
}

TupleClaims::TupleClaims(const DataDirectory& cluster, bool is_consistent, bool knows_counters)
    : judge_(cluster),
      checkpoint_(cluster.control().checkpoint),
      is_consistent_(is_consistent),
      knows_counters_(knows_counters) {}

std::string_view TupleClaims::fate_text(Fate fate) {
    static constexpr std::array<std::string_view, 5> texts{"is unknown", "committed", "aborted",
                                                           "is only prepared", "never ended"};
    return texts.at(raw(fate));
}

void TupleClaims::doubt(StatusDoubt::Kind kind, std::uint32_t id) {
    if (keeps_doubts_) {
        doubts_.push_back({kind, id});
    }
}

TupleClaims::Fate TupleClaims::fate_of(Xid xid, bool is_vouched) {
    if (is_normal(xid) && precedes(xid, checkpoint_.oldest_xid)) {
        return Fate::unknown;
    }
    const RowFate::Step step = judge_.step_of(xid);
    if (step == RowFate::Step::done || step == RowFate::Step::not_done) {
        return step == RowFate::Step::done ? Fate::committed : Fate::aborted;
    }
    if (!is_consistent_) {  // The outcome may lie in WAL and not yet in pg_xact.
        return Fate::unknown;
    }
    if (knows_counters_ && !precedes(xid, xid_of(checkpoint_.next_xid))) {
        return Fate::never_ended;
    }
    if (step == RowFate::Step::unknown) {
        doubt(StatusDoubt::Kind::lost_transaction, raw(xid));
        return Fate::unknown;
    }
    if (judge_.is_prepared(xid)) {
        return Fate::prepared;
    }
    if (is_vouched && keeps_doubts_) {
        doubt(StatusDoubt::Kind::forgotten_commit, raw(xid));
        return Fate::unknown;
    }
    return Fate::never_ended;
}

Xid TupleClaims::remover_of(TupleView tuple) {
    if (tuple.xmax_only_locks()) {
        return Xid::invalid;
    }
    if (!tuple.has(infomask::xmax_is_multi)) {
        return tuple.xmax();
    }
    const MultiXactId multi{raw(tuple.xmax())};
    if (multi == MultiXactId::invalid || precedes(multi, checkpoint_.oldest_multi)) {
        return Xid::invalid;
    }
    const std::optional<Xid> updater = judge_.updater_in(multi);
    if (!updater && is_consistent_) {
        doubt(StatusDoubt::Kind::lost_multixact, raw(multi));
    }
    return updater.value_or(Xid::invalid);
}

std::optional<std::string> TupleClaims::check_hint(std::string_view hint, Xid xid,
                                                   bool says_committed) {
    const Fate fate = fate_of(xid, says_committed);
    const bool is_wrong = says_committed ? fate != Fate::committed && fate != Fate::unknown
                                         : fate == Fate::committed || fate == Fate::prepared;
    if (!is_wrong) {
        return std::nullopt;
    }
    return fmt::format("{} is set, but transaction {} {}", hint, xid, fate_text(fate));
}

std::optional<std::string> TupleClaims::find_wrong_hint(TupleView tuple) {
    // On a tuple that VACUUM FULL moved before 9.0, the hints speak of another xid.
    if (!tuple.is_frozen() && (tuple.infomask() & infomask::moved) == 0) {
        if ((tuple.infomask() & infomask::xmin_frozen) == 0) {
            fate_of(tuple.xmin());  // For the doubt that it may raise.
        } else if (auto wrong = tuple.has(infomask::xmin_committed)
                                    ? check_hint("XMIN_COMMITTED", tuple.xmin(), true)
                                    : check_hint("XMIN_INVALID", tuple.xmin(), false)) {
            return wrong;
        }
    }
    if (tuple.xmax() == Xid::invalid) {
        if (tuple.has(infomask::xmax_committed) && !tuple.has(infomask::xmax_invalid)) {
            return "XMAX_COMMITTED is set, but there is no xmax";
        }
        return std::nullopt;
    }
    if (tuple.has(infomask::xmax_invalid)) {
        return check_hint("XMAX_INVALID", remover_of(tuple), false);
    }
    if (tuple.has(infomask::xmax_committed) && !tuple.has(infomask::xmax_is_multi)) {
        return check_hint("XMAX_COMMITTED", tuple.xmax(), true);
    }
    fate_of(remover_of(tuple));
    return std::nullopt;
}

std::optional<std::string> TupleClaims::why_not_all_visible(TupleView tuple, bool page_has_flag) {
    if (!tuple.is_frozen()) {
        Fate fate =
            fate_of(tuple.xmin(), !tuple.has(infomask::xmin_invalid) &&
                                      (page_has_flag || tuple.has(infomask::xmin_committed)));
        if (fate == Fate::unknown && tuple.has(infomask::xmin_invalid)) {
            fate = Fate::aborted;
        }
        if (fate != Fate::committed && fate != Fate::unknown) {
            return fmt::format("was inserted by transaction {}, which {}", tuple.xmin(),
                               fate_text(fate));
        }
    }
    if (const Xid remover = remover_of(tuple); remover != Xid::invalid) {
        Fate fate = fate_of(remover, tuple.has(infomask::xmax_committed));
        if (fate == Fate::unknown && tuple.has(infomask::xmax_committed)) {
            fate = Fate::committed;
        }
        if (fate == Fate::committed || fate == Fate::prepared) {
            return fmt::format("was deleted or updated by transaction {}, which {}", remover,
                               fate_text(fate));
        }
    }
    return std::nullopt;
}

std::optional<std::string> TupleClaims::why_not_frozen(TupleView tuple) {
    if (!tuple.is_frozen() && is_normal(tuple.xmin())) {
        return fmt::format("has xmin {}", tuple.xmin());
    }
    if (tuple.has(infomask::xmax_is_multi) ? tuple.xmax() != Xid::invalid
                                           : is_normal(tuple.xmax())) {
        return fmt::format("has xmax {}", tuple.xmax());
    }
    if ((tuple.infomask() & infomask::moved) != 0 && is_normal(Xid{tuple.command_id()})) {
        return fmt::format("has xvac {}", tuple.command_id());
    }
    return std::nullopt;
}

}  // namespace walkit
