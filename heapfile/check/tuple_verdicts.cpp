#include "heapfile/check/tuple_verdicts.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/error.h"
#include "heapfile/cluster/two_phase.h"
#include "heapfile/inspect/cluster_position.h"
#include "heapfile/io/files.h"

namespace walkit {

TupleVerdicts::TupleVerdicts(const DataDirectory& cluster)
    : transactions_(cluster),
      multixacts_(cluster),
      checkpoint_(cluster.control().checkpoint),
      is_settled_(ClusterPosition::of(cluster).state == ClusterPosition::State::settled) {
    for (const DirectoryEntry& entry : cluster.fs().list(cluster.path("pg_twophase"))) {
        std::uint64_t full = 0;
        std::from_chars(entry.name.data(), entry.name.data() + entry.name.size(), full, 16);
        prepared_.push_back(xid_of(FullXid{full}));
        try {
            const ByteVector file =
                read_file(cluster.fs(), cluster.path("pg_twophase/" + entry.name), 1 << 30);
            const Bytes state =
                Cursor(file).read_bytes(file.size() - sizeof(std::uint32_t));  // No CRC.
            for (const Xid xid : PreparedState::decode(state, cluster.version()).subtransactions) {
                prepared_.push_back(xid);
            }
        } catch (const DataError&) {
            // Its name still gives the transaction, and the pages can be judged without the rest.
        }
    }
    std::sort(prepared_.begin(), prepared_.end());
}

std::string_view TupleVerdicts::fate_text(Fate fate) {
    static constexpr std::array<std::string_view, 5> texts{"is unknown", "committed", "aborted",
                                                           "is only prepared", "never ended"};
    return texts.at(raw(fate));
}

TupleVerdicts::Fate TupleVerdicts::fate_of(Xid xid) {
    if (is_normal(xid) && precedes(xid, checkpoint_.oldest_xid)) {
        return Fate::unknown;
    }
    switch (transactions_.status(xid)) {
        case TransactionStatus::committed:
            return Fate::committed;
        case TransactionStatus::aborted:
            return Fate::aborted;
        default:
            break;
    }
    if (!is_settled_) {  // The outcome may lie in WAL and not yet in pg_xact.
        return Fate::unknown;
    }
    return std::binary_search(prepared_.begin(), prepared_.end(), xid) ? Fate::prepared
                                                                       : Fate::never_ended;
}

Xid TupleVerdicts::remover_of(TupleView tuple) {
    if (tuple.xmax_only_locks()) {
        return Xid::invalid;
    }
    if (!tuple.has(infomask::xmax_is_multi)) {
        return tuple.xmax();
    }
    const MultiXactId multi{raw(tuple.xmax())};
    if (!precedes(multi, checkpoint_.oldest_multi)) {
        for (const MultiXactMember& member : multixacts_.members(multi)) {
            if (member.changed_row()) {
                return member.xid;
            }
        }
    }
    return Xid::invalid;
}

std::optional<std::string> TupleVerdicts::find_wrong_hint(TupleView tuple) {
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

std::optional<std::string> TupleVerdicts::why_not_all_visible(TupleView tuple) {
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

std::optional<std::string> TupleVerdicts::why_not_frozen(TupleView tuple) {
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
