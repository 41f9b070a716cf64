#include "libwal/dump/transaction_tracker.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/rmgr/heap/heap_records.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/transaction/transaction_records.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

using Outcome = TrackedTransaction::Outcome;

void count_rows(const Record& record, TrackedTransaction& transaction) {
    const auto counts = [&]() -> RowCounts& {
        return transaction.rows.try_emplace(record.block(0).locator, RowCounts{record.lsn})
            .first->second;
    };
    const std::uint8_t opcode = record.info & heap_opcode::mask;
    if (record.rmgr == RmgrId::heap2) {
        if (opcode == heap2_opcode::multi_insert) {
            counts().inserted += HeapMultiInsert::decode(record).tuple_count;
        }
    } else if (opcode == heap_opcode::insert) {
        // ON CONFLICT inserts on trial, and confirms the rows that stay.
        if ((HeapInsert::decode(record).flags & insert_flag::is_speculative) == 0) {
            ++counts().inserted;
        }
    } else if (opcode == heap_opcode::confirm) {
        ++counts().inserted;
    } else if (opcode == heap_opcode::update || opcode == heap_opcode::hot_update) {
        ++counts().updated;
    } else if (opcode == heap_opcode::delete_row &&
               (HeapDelete::decode(record).flags & delete_flag::is_super) == 0) {
        ++counts().deleted;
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

bool marks_restart(const Record& record) {
    return is_xlog_record(record, xlog_opcode::checkpoint_shutdown) ||
           is_xlog_record(record, xlog_opcode::end_of_recovery);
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
    if (record.rmgr == RmgrId::heap || record.rmgr == RmgrId::heap2) {
        count_rows(record, transaction);
    } else if (record.rmgr == RmgrId::transaction &&
               (record.info & transaction_opcode::mask) == transaction_opcode::prepare) {
        transaction.outcome = Outcome::prepared;
        adopt(transaction, TransactionPrepare::decode(record).state.subtransactions);
    }
}

TrackedTransaction& TransactionTracker::entry(Xid xid) {
    TrackedTransaction& transaction = open_[xid];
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

template <class Xids>
void TransactionTracker::adopt(TrackedTransaction& parent, const Xids& children) {
    for (const Xid xid : children) {
        const auto child = open_.find(xid);
        if (child == open_.end() || xid == parent.xid) {
            continue;
        }
        absorb(parent, child->second);
        // A subtransaction that wrote only through its children has not named the top level.
        if (parent.parent == Xid::invalid && child->second.parent != parent.xid) {
            parent.parent = child->second.parent;
        }
        for (const auto& [locator, counts] : child->second.rows) {
            parent.rows[locator] += counts;
        }
        open_.erase(child);
    }
}

void TransactionTracker::complete(const Record& record, bool is_selected) {
    const TransactionEnd completion = TransactionEnd::decode(record);
    const Xid xid = completion.xid;
    TrackedTransaction& transaction = charge(xid, record, is_selected);
    adopt(transaction, completion.subtransactions);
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
    open_.erase(xid);
}

void TransactionTracker::hand_over(bool at_restart) {
    std::vector<std::pair<Xid, Xid>> children;
    for (const auto& [xid, transaction] : open_) {
        if (transaction.parent != Xid::invalid) {
            children.emplace_back(xid, transaction.parent);
        }
    }
    for (const auto& [child, parent] : children) {
        if (open_.contains(child)) {
            adopt(entry(parent), std::array{child});
        }
    }
    std::vector<Xid> xids;
    for (const auto& [xid, transaction] : open_) {
        if (!at_restart || transaction.outcome != Outcome::prepared) {
            xids.push_back(xid);
        }
    }
    std::sort(xids.begin(), xids.end(), [this](Xid left, Xid right) {
        return std::pair(open_.at(left).first_record, left) <
               std::pair(open_.at(right).first_record, right);
    });
    for (const Xid xid : xids) {
        if (auto node = open_.extract(xid)) {
            if (at_restart) {
                node.mapped().outcome = Outcome::interrupted;
            }
            on_end_(node.mapped());
        }
    }
}

void TransactionTracker::finish() {
    hand_over(false);
}

}  // namespace walkit
