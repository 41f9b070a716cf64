#include "libwal/blame/blame.h"

#include <algorithm>
#include <map>
#include <set>

#include "heapfile/base/error.h"
#include "heapfile/heap/visibility_map.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/transaction/transaction_records.h"

namespace walkit {
namespace {

constexpr std::array<std::uint8_t, 2> map_bit_masks{visibility_bit::all_visible,
                                                    visibility_bit::all_frozen};

/// What the log has done to a page that a finding names.
struct PageHistory {
    std::optional<Blame> last_change;
    /// For each of a heap page's map bits: the first record to clear it since it was last set.
    std::array<std::optional<Blame>, 2> cleared_by;
};

std::optional<PageId> page_of(const Subject& subject, const Finding& finding) {
    if (!subject.locator || !finding.block) {
        return std::nullopt;
    }
    return finding.heap_block ? PageId{*subject.locator, Fork::main, *finding.heap_block}
                              : PageId{*subject.locator, finding.fork, *finding.block};
}

class Investigation {
public:
    explicit Investigation(const FindingReport& report) {
        for (const Subject& subject : report.subjects) {
            for (const Finding& finding : subject.findings.listed) {
                if (const std::optional<PageId> page = page_of(subject, finding)) {
                    pages_[*page];
                }
            }
        }
    }

    bool has_suspects() const { return !pages_.empty(); }

    /// Several threads may ask at once.
    bool is_relevant(const Record& record) const {
        return ends_transaction(record) ||
               std::any_of(record.blocks.begin(), record.blocks.end(),
                           [this](const BlockRef& ref) { return pages_.contains(ref.page_id()); });
    }

    void observe(const Record& record) {
        if (ends_transaction(record)) {
            observe_end(TransactionEnd::decode(record));
            return;
        }
        const RecordType* type = RecordTypeIndex::of(record.version).find(record);
        const Blame blame{.role = Blame::Role::last_changed,
                          .type = fmt::format("{}/{}", rmgr_name(record.rmgr),
                                              type != nullptr ? type->name : "UNKNOWN"),
                          .lsn = record.lsn,
                          .xid = record.xid};
        if (record.xid != Xid::invalid) {
            endings_.try_emplace(record.xid);
        }
        // An image logged for a hint's sake changes nothing that would be reported.
        const bool is_for_hint = type != nullptr && type->name == "FPI_FOR_HINT";
        for (const BlockRef& ref : record.blocks) {
            const auto found = pages_.find(ref.page_id());
            if (found != pages_.end() && (!is_for_hint || !found->second.last_change)) {
                found->second.last_change = blame;
            }
        }
        if (type != nullptr) {
            plan_.clear();
            type->plan(record, plan_);
            for (const PageEffect& effect : plan_.lane(0)) {
                observe_map_effect(effect, blame);
            }
        }
    }

    std::optional<Blame> blame_for(const PageId& page, std::uint8_t map_bits) const {
        const PageHistory& history = pages_.at(page);
        std::optional<Blame> blame = history.last_change;
        for (std::size_t bit = map_bit_masks.size(); bit-- > 0;) {
            if ((map_bits & map_bit_masks.at(bit)) != 0 && history.cleared_by.at(bit)) {
                blame = history.cleared_by.at(bit);
            }
        }
        if (const auto ending = blame ? endings_.find(blame->xid) : endings_.end();
            blame && ending != endings_.end()) {
            blame->outcome = ending->second.outcome;
            blame->end_time = ending->second.time;
        }
        return blame;
    }

private:
    struct Ending {
        Blame::Outcome outcome = Blame::Outcome::unknown;
        Timestamp time{};
    };

    void observe_end(const TransactionEnd& end) {
        const auto note = [&](Xid xid) {
            if (const auto found = endings_.find(xid); found != endings_.end()) {
                found->second = {
                    end.is_commit ? Blame::Outcome::committed : Blame::Outcome::aborted, end.time};
            }
        };
        note(end.xid);
        for (const Xid xid : end.subtransactions) {
            note(xid);
        }
        // Of a busy page's many transactions, only those still blamed are worth their memory.
        if (endings_.size() > 4 * pages_.size() + 1000) {
            std::set<Xid> blamed;
            for (const auto& [page, history] : pages_) {
                for (const auto& blame :
                     {history.last_change, history.cleared_by[0], history.cleared_by[1]}) {
                    blamed.insert(blame ? blame->xid : Xid::invalid);
                }
            }
            std::erase_if(endings_,
                          [&](const auto& entry) { return !blamed.contains(entry.first); });
        }
    }

    /// What a record does to a map page that it names is learnt by redoing it on a page with all
    /// bits set and on one with none. So no record type needs to be known here.
    void observe_map_effect(const PageEffect& effect, const Blame& blame) {
        if (effect.map_bits_to_clear != 0) {
            note_bits(effect.ref->page_id(), effect.map_bits_to_clear, 0, blame);
            return;
        }
        if (effect.ref->fork != Fork::visibility || effect.redo == nullptr) {
            return;
        }
        PageBuffer full;
        PageBuffer empty;
        full.page().init();
        empty.page().init();
        std::fill(full.bytes.begin() + page_header_size, full.bytes.end(), Byte{0xFF});
        effect.redo(*effect.record, *effect.ref, full.page());
        effect.redo(*effect.record, *effect.ref, empty.page());
        for (const BlockRef& heap : effect.record->blocks) {
            if (heap.fork == Fork::main && visibility_map_block(heap.block) == effect.ref->block) {
                note_bits(heap.page_id(),
                          visibility_bits(full.page(), heap.block) ^ visibility_bit::both,
                          visibility_bits(empty.page(), heap.block), blame);
            }
        }
    }

    void note_bits(const PageId& heap_page, unsigned cleared, unsigned set, Blame blame) {
        const auto found = pages_.find(heap_page);
        blame.role = Blame::Role::should_have_cleared;
        for (std::size_t bit = 0; found != pages_.end() && bit < map_bit_masks.size(); ++bit) {
            std::optional<Blame>& cleared_by = found->second.cleared_by.at(bit);
            if ((set & map_bit_masks.at(bit)) != 0) {
                cleared_by.reset();
            } else if ((cleared & map_bit_masks.at(bit)) != 0 && !cleared_by) {
                cleared_by = blame;
            }
        }
    }

    std::map<PageId, PageHistory> pages_;
    std::map<Xid, Ending> endings_;
    Plan plan_;
};

LogEnd investigate(Investigation& investigation, const Log& log, ScanRange range,
                   WorkerPool& pool) {
    std::vector<std::vector<const Record*>> relevant(pool.size());
    const auto pick = [&](std::span<const Record> records, std::size_t worker) {
        relevant[worker].clear();
        for (const Record& record : records) {
            if (investigation.is_relevant(record)) {
                relevant[worker].push_back(&record);
            }
        }
    };
    const auto observe = [&](std::span<const Record> /*records*/, std::size_t worker) {
        for (const Record* record : relevant[worker]) {
            try {
                investigation.observe(*record);
            } catch (Error& error) {
                error.add_context(record_label(*record));
                throw;
            }
        }
        return true;
    };
    return scan_log(log, range, pool, {pick, observe});
}

/// A source that cannot list is searched backwards from `stop`, in steps that double, then halve.
std::optional<SegmentNumber> oldest_segment(const Log& log, Lsn stop) {
    if (log.source().list()) {
        const std::vector<SegmentNumber> present = log.present_segments();
        return present.empty() ? std::nullopt : std::optional(present.front());
    }
    SegmentNumber oldest = log.format().segment_of(stop);
    bool has_found = log.open(oldest).segment != nullptr;
    bool has_overshot = false;
    for (SegmentNumber step = 1; step > 0; step = has_overshot ? step / 2 : step * 2) {
        if (step <= oldest && log.open(oldest - step).segment) {
            oldest -= step;
            has_found = true;
        } else {
            has_overshot = true;
        }
    }
    return has_found ? std::optional(oldest) : std::nullopt;
}

}  // namespace

void assign_blame(FindingReport& report, const Log& log, Lsn stop, WorkerPool& pool) {
    Investigation investigation(report);
    if (!investigation.has_suspects()) {
        return;
    }
    const std::optional<SegmentNumber> oldest = oldest_segment(log, stop);
    if (!oldest) {
        throw Error(R"("{}" has no WAL of timeline {} or its ancestors)", log.source().name(),
                    log.history().newest());
    }
    const Lsn first = log.format().segment_start(*oldest);
    std::vector<std::string> obstacles;
    for (Lsn start = first; start != Lsn::invalid && start < stop;) {
        const LogEnd end = investigate(investigation, log, {start, stop}, pool);
        if (end.kind == LogEnd::Kind::damaged) {
            obstacles.push_back(end.describe());
        } else if (stop != Lsn::max && end.kind == LogEnd::Kind::clean && end.last_end < stop) {
            obstacles.push_back(fmt::format("it ends at {}, before {}", end.last_end, stop));
        }
        start = end.resumes_at > start ? end.resumes_at : Lsn::invalid;
    }
    if (!obstacles.empty()) {
        report.notes.push_back(
            fmt::format("the WAL is incomplete in {}, so the wrong record may be named: {}",
                        counted(obstacles.size(), "place"), obstacles.front()));
    }
    std::size_t unexplained = 0;
    for (Subject& subject : report.subjects) {
        for (Finding& finding : subject.findings.listed) {
            if (const std::optional<PageId> page = page_of(subject, finding)) {
                finding.blame = investigation.blame_for(*page, finding.map_bits);
                unexplained += finding.blame ? 0 : 1;
            }
        }
    }
    if (unexplained != 0) {
        report.notes.push_back(fmt::format("no record from {} on touches the page of {}", first,
                                           counted(unexplained, "finding")));
    }
}

}  // namespace walkit
