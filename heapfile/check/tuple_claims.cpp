#include "heapfile/check/tuple_claims.h"

#include "heapfile/inspect/cluster_position.h"

namespace walkit {

TupleClaims::TupleClaims(const DataDirectory& cluster)
    : judge_(cluster),
      checkpoint_(cluster.control().checkpoint),
      is_settled_(ClusterPosition::of(cluster).state == ClusterPosition::State::settled) {}

std::string_view TupleClaims::fate_text(Fate fate) {
    static constexpr std::array<std::string_view, 5> texts{"is unknown", "committed", "aborted",
                                                           "is only prepared", "never ended"};
    return texts.at(raw(fate));
}

TupleClaims::Fate TupleClaims::fate_of(Xid xid) {
    if (is_normal(xid) && precedes(xid, checkpoint_.oldest_xid)) {
        return Fate::unknown;
    }
    switch (judge_.step_of(xid)) {
        case RowFate::Step::done:
            return Fate::committed;
        case RowFate::Step::not_done:
            return Fate::aborted;
        case RowFate::Step::unknown:
            return Fate::unknown;
        case RowFate::Step::open:
            break;
    }
    if (!is_settled_) {  // The outcome may lie in WAL and not yet in pg_xact.
        return Fate::unknown;
    }
    return judge_.is_prepared(xid) ? Fate::prepared : Fate::never_ended;
}

Xid TupleClaims::remover_of(TupleView tuple) {
    if (tuple.xmax_only_locks()) {
        return Xid::invalid;
    }
    if (!tuple.has(infomask::xmax_is_multi)) {
        return tuple.xmax();
    }
    const MultiXactId multi{raw(tuple.xmax())};
    return precedes(multi, checkpoint_.oldest_multi)
               ? Xid::invalid
               : judge_.updater_in(multi).value_or(Xid::invalid);
}

std::optional<std::string> TupleClaims::find_wrong_hint(TupleView tuple) {
    const auto check = [this](std::string_view hint, Xid xid,
                              bool says_committed) -> std::optional<std::string> {
        const Fate fate = fate_of(xid);
        const bool is_wrong = says_committed ? fate != Fate::committed && fate != Fate::unknown
                                             : fate == Fate::committed || fate == Fate::prepared;
        if (!is_wrong) {
            return std::nullopt;
        }
        return fmt::format("{} is set, but transaction {} {}", hint, xid, fate_text(fate));
    };
    std::optional<std::string> wrong;
    // On a tuple that VACUUM FULL moved before 9.0, the hints speak of another xid.
    if (!tuple.is_frozen() && (tuple.infomask() & infomask::moved) == 0) {
        if (tuple.has(infomask::xmin_committed)) {
            wrong = check("XMIN_COMMITTED", tuple.xmin(), true);
        } else if (tuple.has(infomask::xmin_invalid)) {
            wrong = check("XMIN_INVALID", tuple.xmin(), false);
        }
    }
    if (wrong) {
        return wrong;
    }
    if (tuple.xmax() == Xid::invalid) {
        if (tuple.has(infomask::xmax_committed) && !tuple.has(infomask::xmax_invalid)) {
            return "XMAX_COMMITTED is set, but there is no xmax";
        }
        return std::nullopt;
    }
    if (tuple.has(infomask::xmax_invalid)) {
        return check("XMAX_INVALID", remover_of(tuple), false);
    }
    if (tuple.has(infomask::xmax_committed) && !tuple.has(infomask::xmax_is_multi)) {
        return check("XMAX_COMMITTED", tuple.xmax(), true);
    }
    return std::nullopt;
}

std::optional<std::string> TupleClaims::why_not_all_visible(TupleView tuple) {
    if (!tuple.is_frozen()) {
        Fate fate = fate_of(tuple.xmin());
        if (fate == Fate::unknown && tuple.has(infomask::xmin_invalid)) {
            fate = Fate::aborted;
        }
        if (fate != Fate::committed && fate != Fate::unknown) {
            return fmt::format("was inserted by transaction {}, which {}", tuple.xmin(),
                               fate_text(fate));
        }
    }
    if (const Xid remover = remover_of(tuple); remover != Xid::invalid) {
        Fate fate = fate_of(remover);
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
