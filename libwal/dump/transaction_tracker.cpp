#include "libwal/dump/transaction_tracker.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/rmgr/heap/row_effects.h"
#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

using Outcome = TrackedTransaction::Outcome;

void count_rows(const Record& record, TrackedTransaction& transaction) {
    const RowEffects effects = RowEffects::of(record);
    if (effects.action != RowAction::none) {
        RowCounts& counts =
            transaction.rows.try_emplace(effects.file(), RowCounts{record.lsn}).first->second;
        counts.inserted += effects.action == RowAction::insert ? effects.new_count : 0;
        counts.updated += effects.action == RowAction::update ? 1 : 0;
        counts.deleted += effects.action == RowAction::remove ? 1 : 0;
    }
}

/// All but the rows, which count only if the child's work stands.
void absorb(TrackedTransaction& parent, const TrackedTransaction& child) {
    parent.first_record = std::min(parent.first_record, child.first_record);
    parent.last_record = std::max(parent.last_record, child.last_record);
    parent.end = std::max(parent.end, child.end);
    parent.volume += child.volume;
    parent.selected += child.selected;
    parent.subtransactions += 1 + child.subtransactions;
}

void take_over(TrackedTransaction& parent, const TrackedTransaction& child) {
    absorb(parent, child);
    // A subtransaction that wrote only through its children has not named the top level.
    if (parent.parent == Xid::invalid && child.parent != parent.xid) {
        parent.parent = child.parent;
    }
    for (const auto& [locator, counts] : child.rows) {
        parent.rows[locator] += counts;
    }
}

}  // namespace

RowCounts& RowCounts::operator+=(const RowCounts& other) {
    sample_change = std::max(sample_change, other.sample_change);
    inserted += other.inserted;
    updated += other.updated;
    deleted += other.deleted;
    return *this;
}

std::string_view outcome_name(Outcome outcome) {
    constexpr std::array<std::string_view, 5> names{"open", "prepared", "commit", "abort",
                                                    "interrupted"};
    return names[raw(outcome)];
}

void TransactionTracker::add(const RecordRun& run) {
    auto selected = run.selected.begin();
    for (const Record& record : run.all) {
        const bool is_selected = selected != run.selected.end() && *selected == &record;
        selected += is_selected ? 1 : 0;
        try {
            add(record, is_selected);
        } catch (DataError& error) {
            error.add_context(record_label(record));
            throw;
        }
    }
}

void TransactionTracker::add(const Record& record, bool is_selected) {
    if (ends_transaction(record)) {
        complete(record, is_selected);
        return;
    }
    if (record.xid == Xid::invalid) {
        if (is_selected) {
            unowned_.add(record);
        }
        if (marks_restart(record)) {
            hand_over(true);
        }
        return;
    }
    TrackedTransaction& transaction = charge(record.xid, record, is_selected);
    count_rows(record, transaction);
    if (prepares_transaction(record)) {
        const PreparedState state = TransactionPrepare::decode(record).state;
        transaction.outcome = Outcome::prepared;
        open_.note_prepared(state);
        for (const Xid child : state.subtransactions) {
            adopt(transaction, child);
        }
    }
}

TrackedTransaction& TransactionTracker::entry(Xid xid) {
    TrackedTransaction& transaction = open_.of(xid);
    transaction.xid = xid;
    return transaction;
}

TrackedTransaction& TransactionTracker::charge(Xid xid, const Record& record, bool is_selected) {
    TrackedTransaction& transaction = entry(xid);
    if (record.top_level_xid != Xid::invalid && record.top_level_xid != xid) {
        transaction.parent = record.top_level_xid;
    }
    transaction.first_record = std::min(transaction.first_record, record.lsn);
    transaction.last_record = record.lsn;
    transaction.end = record.end_lsn;
    transaction.volume.add(record);
    if (is_selected) {
        transaction.selected.add(record);
    }
    return transaction;
}

void TransactionTracker::adopt(TrackedTransaction& parent, Xid xid) {
    if (xid != parent.xid) {
        open_.take(xid,
                   [&](Xid /*xid*/, const TrackedTransaction& child) { take_over(parent, child); });
    }
}

void TransactionTracker::complete(const Record& record, bool is_selected) {
    const TransactionEnd completion = TransactionEnd::decode(record);
    charge(completion.xid, record, is_selected);
    TrackedTransaction transaction;
    open_.take(completion, [&](Xid xid, TrackedTransaction& part) {
        if (xid == completion.xid) {
            transaction = std::move(part);
        } else {
            take_over(transaction, part);
        }
    });
    transaction.outcome = completion.is_commit ? Outcome::commit : Outcome::abort;
    transaction.time = completion.time;
    for (const Locator& locator : completion.dropped_relations) {
        transaction.removed_files.push_back(locator);
    }
    if (transaction.parent != Xid::invalid && transaction.outcome == Outcome::abort) {
        absorb(entry(transaction.parent), transaction);
    } else {
        on_end_(transaction);
    }
}

void TransactionTracker::hand_over(bool at_restart) {
    std::vector<std::pair<Xid, Xid>> children;
    for (const auto& [xid, transaction] : open_.all()) {
        if (transaction.parent != Xid::invalid) {
            children.emplace_back(xid, transaction.parent);
        }
    }
    for (const auto& [child, parent] : children) {
        if (open_.all().contains(child)) {
            adopt(entry(parent), child);
        }
    }
    std::vector<Xid> xids;
    if (at_restart) {
        xids = open_.unprepared();
    } else {
        for (const auto& [xid, transaction] : open_.all()) {
            xids.push_back(xid);
        }
    }
    std::ranges::sort(xids, {},
                      [this](Xid xid) { return std::pair(open_.all().at(xid).first_record, xid); });
    for (const Xid xid : xids) {
        open_.take(xid, [&](Xid /*xid*/, TrackedTransaction& transaction) {
            transaction.outcome = at_restart ? Outcome::interrupted : transaction.outcome;
            on_end_(transaction);
        });
    }
}

void TransactionTracker::finish() {
    hand_over(false);
}

}  // namespace walkit
