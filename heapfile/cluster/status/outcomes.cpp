#include "heapfile/cluster/status/outcomes.h"

#include <charconv>

#include "heapfile/base/error.h"
#include "heapfile/cluster/status/two_phase.h"

namespace walkit {
namespace {

constexpr std::size_t judged_status_pages = 1024;

LostStatus lost_page(const DataDirectory& directory, std::string_view folder, SlruPage page) {
    std::string file = fmt::format("{}/{:04X}", folder, page / Slru::pages_per_file);
    const std::optional<FileStatus> status =
        directory.fs().status(directory.path(file), Links::follow);
    return {std::move(file), status
                                 ? fmt::format("is cut short: it has only {} bytes", status->size)
                                 : "is missing"};
}

std::unordered_set<Xid> read_prepared_xids(const DataDirectory& directory) {
    std::unordered_set<Xid> xids;
    // A damaged file's name still gives its transaction.
    for (const DirectoryEntry& entry : directory.fs().list(directory.path("pg_twophase"))) {
        std::uint64_t full = 0;
        std::from_chars(entry.name.data(), entry.name.data() + entry.name.size(), full, 16);
        xids.insert(xid_of(FullXid{full}));
    }
    for_each_prepared_state(directory, [&xids](const PreparedState& state) {
        for (const Xid xid : state.subtransactions) {
            xids.insert(xid);
        }
    });
    return xids;
}

}  // namespace

std::string to_string(const LostStatus& lost) {
    return fmt::format(R"("{}" {})", lost.file, lost.cause);
}

std::string assumed_commit(const LostStatus& lost) {
    return fmt::format(
        "{}; assumed that its transactions committed, unless hint bits say otherwise",
        to_string(lost));
}

std::vector<LostStatus> find_lost_status_files(const DataDirectory& directory) {
    const Checkpoint& checkpoint = directory.control().checkpoint;
    std::vector<LostStatus> lost;
    const auto require = [&](Slru& pages, std::string_view folder, SlruPage page) {
        if (!pages.exists(page)) {
            LostStatus found = lost_page(directory, folder, page);
            if (lost.empty() || lost.back().file != found.file) {
                lost.push_back(std::move(found));
            }
        }
    };
    TransactionLog transactions(directory);
    const Xid next = xid_of(checkpoint.next_xid);
    const Xid oldest = checkpoint.oldest_active_xid;
    if (is_normal(oldest) && precedes(oldest, next)) {
        for (std::uint32_t xid = raw(oldest);
             TransactionLog::page_of(Xid{xid}) != TransactionLog::page_of(next);
             xid += TransactionLog::xids_per_page) {
            require(transactions.pages(), "pg_xact", TransactionLog::page_of(Xid{xid}));
        }
    }
    if (!TransactionLog::opens_page(next)) {
        require(transactions.pages(), "pg_xact", TransactionLog::page_of(next));
    }
    MultiXactLog multixacts(directory);
    if (raw(checkpoint.next_multi) % MultiXactLog::offsets_per_page != 0) {
        require(multixacts.offset_pages(), "pg_multixact/offsets",
                MultiXactLog::page_of(checkpoint.next_multi));
    }
    if (const std::uint32_t offset = checkpoint.next_multi_offset;
        offset > 1 &&
        MultiXactLog::page_of_member(offset) == MultiXactLog::page_of_member(offset - 1)) {
        require(multixacts.member_pages(), "pg_multixact/members",
                MultiXactLog::page_of_member(offset));
    }
    return lost;
}

RowJudge::RowJudge(const DataDirectory& directory)
    : directory_(&directory),
      may_lag_(directory.control().status != ClusterStatus::shut_down),
      transactions_(directory),
      multixacts_(directory),
      pages_(judged_status_pages) {}

RowFate RowJudge::judge(TupleView tuple) {
    RowFate fate{insertion_of(tuple)};
    if (tuple.has(infomask::xmax_invalid) || tuple.xmax_only_locks()) {
        return fate;
    }
    if (!tuple.has(infomask::xmax_is_multi)) {
        fate.remover = tuple.xmax();
        if (fate.remover != Xid::invalid) {
            fate.removed =
                tuple.has(infomask::xmax_committed) ? RowFate::Step::done : step_of(fate.remover);
        }
        return fate;
    }
    const MultiXactId multi{raw(tuple.xmax())};
    if (const std::optional<Xid> updater = updater_in(multi)) {
        fate.remover = *updater;
        fate.removed = step_of(*updater);
    } else if (!may_lag_ || precedes(multi, directory_->control().checkpoint.next_multi)) {
        fate.removed = RowFate::Step::unknown;
    }
    return fate;
}

RowFate::Step RowJudge::insertion_of(TupleView tuple) {
    if (tuple.has(infomask::xmin_committed)) {  // Frozen tuples have this bit too.
        return RowFate::Step::done;
    }
    if (tuple.has(infomask::xmin_invalid)) {
        return RowFate::Step::not_done;
    }
    if ((tuple.infomask() & infomask::moved) == 0) {
        return step_of(tuple.xmin());
    }
    // Before 9.0, VACUUM FULL copied rows, and its own outcome says which copy counts.
    const RowFate::Step vacuum = step_of(Xid{tuple.command_id()});
    if (vacuum == RowFate::Step::unknown) {
        return vacuum;
    }
    return (vacuum == RowFate::Step::done) == tuple.has(infomask::moved_in)
               ? RowFate::Step::done
               : RowFate::Step::not_done;
}

RowFate::Step RowJudge::look_up(Xid xid) {
    if (!is_normal(xid)) {
        return xid == Xid::invalid ? RowFate::Step::not_done : RowFate::Step::done;
    }
    if (!later_commits_.empty() && later_commits_.contains(xid)) {
        return RowFate::Step::done;
    }
    const SlruPage number = TransactionLog::page_of(xid);
    StatusPage& page = pages_[static_cast<std::size_t>(number) % judged_status_pages];
    if (page.number != number) {
        Slru& files = transactions_.pages();
        const Bytes bytes = files.exists(number) ? files.read(number) : Bytes{};
        page.bytes.assign(bytes.begin(), bytes.end());
        page.number = number;
    }
    if (page.bytes.empty()) {
        const bool is_unwritten =
            may_lag_ && !precedes(xid, xid_of(directory_->control().checkpoint.next_xid));
        return is_unwritten ? RowFate::Step::open : RowFate::Step::unknown;
    }
    switch (TransactionLog::status_on(page.bytes, xid)) {
        case TransactionStatus::committed:
            return RowFate::Step::done;
        case TransactionStatus::aborted:
            return RowFate::Step::not_done;
        default:
            return RowFate::Step::open;
    }
}

std::optional<Xid> RowJudge::updater_in(MultiXactId multi) {
    if (multi == recent_multi_) {
        return recent_updater_;
    }
    std::optional<Xid> updater;
    try {
        for (const MultiXactMember member : multixacts_.members(multi)) {
            if (member.changed_row()) {
                updater = member.xid;
                break;
            }
        }
    } catch (const DataError&) {
        // why_unknown names the file.
    }
    recent_multi_ = multi;
    recent_updater_ = updater;
    return updater;
}

bool RowJudge::is_prepared(Xid xid) {
    if (!prepared_) {
        prepared_ = read_prepared_xids(*directory_);
    }
    return prepared_->contains(xid);
}

LostStatus RowJudge::why_unknown(TupleView tuple) {
    const RowFate fate = judge(tuple);
    if (fate.inserted == RowFate::Step::unknown) {
        const bool is_moved = (tuple.infomask() & infomask::moved) != 0;
        return why_unknown(is_moved ? Xid{tuple.command_id()} : tuple.xmin());
    }
    return fate.remover == Xid::invalid ? why_unknown(MultiXactId{raw(tuple.xmax())})
                                        : why_unknown(fate.remover);
}

LostStatus RowJudge::why_unknown(Xid xid) const {
    return lost_page(*directory_, "pg_xact", TransactionLog::page_of(xid));
}

LostStatus RowJudge::why_unknown(MultiXactId multi) {
    LostStatus lost = lost_page(*directory_, "pg_multixact/offsets", MultiXactLog::page_of(multi));
    if (!multixacts_.offset_pages().exists(MultiXactLog::page_of(multi))) {
        return lost;
    }
    const std::uint32_t start = multixacts_.offset_of(multi);
    const std::uint32_t end = multixacts_.offset_of(successor(multi));
    if (start != 0 && (end == 0 || end - start <= MultiXactLog::most_members)) {
        for (const std::uint32_t offset : {end == 0 ? start : end - 1, start}) {
            const SlruPage page = MultiXactLog::page_of_member(offset);
            lost = lost_page(*directory_, "pg_multixact/members", page);
            if (!multixacts_.member_pages().exists(page)) {
                return lost;
            }
        }
    }
    lost.cause =
        fmt::format("is damaged: it does not say who in multixact {} changed a row", multi);
    return lost;
}

void RowJudge::note_commit(Xid xid) {
    later_commits_.insert(xid);
    recent_xid_ = Xid::invalid;
    recent_step_ = RowFate::Step::not_done;
}

}  // namespace walkit
