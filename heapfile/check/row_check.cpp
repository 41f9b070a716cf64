#include "heapfile/check/row_check.h"

#include <bitset>

#include "heapfile/base/error.h"
#include "heapfile/heap/heap_page.h"
#include "heapfile/index/page_kind.h"

namespace walkit {
namespace {

bool is_heap_only_tuple(TupleView tuple) {
    return (tuple.infomask2() & infomask2::heap_only) != 0;
}

std::optional<TupleView> normal_tuple(PageView page, OffsetNumber item) {
    return item != 0 && item <= page.item_count() &&
                   page.line_pointer(item).state == ItemState::normal
               ? std::optional(tuple_at(page, item))
               : std::nullopt;
}

}  // namespace

void ToastLosses::keep_first(std::size_t limit) {
    while (first.size() > limit) {
        first.erase(std::prev(first.end()));
    }
}

RowCheck::RowCheck(const CheckSetting& setting, const CheckedRelation& table, TableMarks marks,
                   std::optional<std::span<const ColumnRow>> columns, const ToastDirectory* toast,
                   RowJudge& judge)
    : setting_(&setting),
      passes_(table.passes),
      toast_table_(table.relation->row.toast_table),
      marks_(marks),
      judge_(&judge),
      toast_(toast) {
    if (columns) {
        cutter_.emplace(*columns);
        values_.resize(columns->size());
    }
}

void RowCheck::note(Problem problem, OffsetNumber item, std::string detail) {
    if (!fault_) {
        fault_ = Fault{problem, item, std::move(detail)};
    } else if (fault_->item != item) {
        ++fault_count_;
    }
}

bool RowCheck::check_page(PageView page, const PageFindings& out, bool is_late) {
    if (const PageKind kind = page_kind(page); kind > PageKind::heap) {
        out.add(Problem::damaged_page, 0,
                fmt::format("the page is not a table's: its kind is {}", page_kind_name(kind)));
        return false;
    }
    const OffsetNumber count = page.item_count();
    if (count > max_heap_tuples) {
        out.add(Problem::damaged_page, 0,
                fmt::format("the page has {} items, more than a table's can have", count));
        return false;
    }
    counters_ =
        setting_->knows_counters && !is_late ? &setting_->cluster->control().checkpoint : nullptr;
    fault_.reset();
    fault_count_ = 0;
    bool has_chains = false;
    for (OffsetNumber item = 1; item <= count; ++item) {
        const LinePointer pointer = page.line_pointer(item);
        if (pointer.state != ItemState::normal) {
            has_chains = has_chains || pointer.state == ItemState::redirect;
            continue;
        }
        const TupleView tuple(page.slice(pointer.offset, pointer.length));
        has_chains = has_chains ||
                     (tuple.infomask2() & (infomask2::heap_only | infomask2::hot_updated)) != 0;
        check_xids(tuple, item);
        // A dead row may be of columns that were never committed, and its values may be gone.
        if (judge_->fate_of(tuple).is_live()) {
            ++live_rows;
            if (cutter_) {
                check_values(tuple, {out.block, item});
            }
        }
    }
    if (has_chains && !fault_) {
        check_chains(page, out.block);
    }
    if (fault_) {
        out.add(fault_->problem, fault_->item,
                fault_count_ == 0 ? fault_->detail
                                  : fmt::format("{}; the page has {}", fault_->detail,
                                                counted(fault_count_, "more fault")));
    }
    return !fault_;
}

void RowCheck::check_xid(std::string_view field, Xid xid, OffsetNumber item) {
    if (!is_normal(xid)) {
        return;
    }
    if (counters_ != nullptr && !precedes(xid, xid_of(counters_->next_xid))) [[unlikely]] {
        note(Problem::xid_out_of_range, item,
             fmt::format("{} {} lies in the future: the next xid is {}", field, xid,
                         xid_of(counters_->next_xid)));
    } else if (precedes(xid, marks_.frozen_xid)) [[unlikely]] {
        note(Problem::xid_out_of_range, item,
             fmt::format("{} {} is older than the table's relfrozenxid, {}", field, xid,
                         marks_.frozen_xid));
    }
}

void RowCheck::check_xids(TupleView tuple, OffsetNumber item) {
    if (!tuple.is_frozen()) {
        check_xid("xmin", tuple.xmin(), item);
    }
    if (tuple.has(infomask::xmax_invalid) || tuple.xmax() == Xid::invalid) {
        return;
    }
    if (!tuple.has(infomask::xmax_is_multi)) {
        if (!tuple.xmax_only_locks()) {
            check_xid("xmax", tuple.xmax(), item);
        }
        return;
    }
    // pg_upgrade keeps the shared locks of releases before 9.3, whose multixacts mean nothing now.
    if (tuple.has(infomask::xmax_lock_only) && (tuple.infomask() & infomask::lock_mask) == 0) {
        return;
    }
    const MultiXactId multi{raw(tuple.xmax())};
    if (counters_ != nullptr && !precedes(multi, counters_->next_multi)) {
        note(Problem::xid_out_of_range, item,
             fmt::format("multixact {} lies in the future: the next one is {}", multi,
                         counters_->next_multi));
    } else if (marks_.oldest_multi != MultiXactId::invalid && !tuple.xmax_only_locks() &&
               precedes(multi, marks_.oldest_multi)) {
        note(Problem::xid_out_of_range, item,
             fmt::format("multixact {} is older than the table's relminmxid, {}", multi,
                         marks_.oldest_multi));
    }
}

void RowCheck::check_values(TupleView tuple, ItemPointer place) {
    try {
        cutter_->cut(tuple, values_);
        if (tuple.has(infomask::has_variable_width)) {
            for (const AttributeValue& value : values_) {
                if (value.form != VarlenaForm::plain) [[unlikely]] {
                    check_stored_value(tuple, place, value);
                }
            }
        }
    } catch (const DataError& error) {
        note(Problem::damaged_row, place.offset, error.what());
    }
}

void RowCheck::check_stored_value(TupleView tuple, ItemPointer place, const AttributeValue& value) {
    if (value.form == VarlenaForm::compressed) {
        toast_.payload_of(value);
        return;
    }
    const auto pointer = Cursor(value.payload).read<ToastPointer>();
    if (pointer.toast_table != toast_table_ || toast_table_ == Oid::invalid) {
        throw DataError("a value points into relation {}, which is not the table's TOAST table",
                        pointer.toast_table);
    }
    if (!tuple.has(infomask::has_external)) {
        throw DataError("a value lies in the TOAST table, but HASEXTERNAL is not set");
    }
    try {
        toast_.payload_of(value);
    } catch (const DataError& error) {
        // A running server may have deleted the row since, and vacuumed its chunks. If the row is
        // still live in a later pass, that was not the cause.
        if (passes_ != nullptr &&
            !passes_->recurs(std::uint64_t{raw(place.block)} << 32 | raw(pointer.value))) {
            return;
        }
        const std::size_t limit = setting_->options->row_limit();
        const bool is_known_row = recent_loss_ == place;
        recent_loss_ = place;
        if (!is_known_row) {
            ++toast_losses.count;
            toast_losses.first.emplace(place, error.what());
            toast_losses.keep_first(limit);
        }
    }
}

OffsetNumber RowCheck::successor_of(PageView page, TupleView tuple, BlockNumber block) {
    const ItemPointer next = tuple.ctid();
    if ((tuple.infomask2() & infomask2::hot_updated) == 0 || tuple.has(infomask::xmax_invalid) ||
        next.block != block) {
        return 0;
    }
    const std::optional<TupleView> successor = normal_tuple(page, next.offset);
    if (!successor) {
        return 0;
    }
    // An aborted update's item may have been pruned and used again.
    const std::optional<Xid> updater = tuple.has(infomask::xmax_is_multi)
                                           ? judge_->updater_in(MultiXactId{raw(tuple.xmax())})
                                           : tuple.xmax();
    return updater.value_or(successor->xmin()) == successor->xmin() ? next.offset : 0;
}

/// An index reaches a heap-only tuple only along the chain from its root.
void RowCheck::check_chains(PageView page, BlockNumber block) {
    std::bitset<max_heap_tuples + 1> is_reached;
    const OffsetNumber count = page.item_count();
    for (OffsetNumber root = 1; root <= count; ++root) {
        const LinePointer pointer = page.line_pointer(root);
        OffsetNumber item = 0;
        if (pointer.state == ItemState::redirect) {
            item = pointer.offset;
        } else if (const auto tuple = normal_tuple(page, root);
                   tuple && !is_heap_only_tuple(*tuple)) {
            item = successor_of(page, *tuple, block);
        }
        for (OffsetNumber from = root; item != 0;) {
            const std::optional<TupleView> tuple = normal_tuple(page, item);
            if (!tuple || !is_heap_only_tuple(*tuple)) {
                note(Problem::broken_chain, from,
                     fmt::format("leads on to item {}, which is no heap-only tuple", item));
                return;
            }
            if (is_reached[item]) {
                note(Problem::broken_chain, item, "lies in two update chains");
                return;
            }
            is_reached[item] = true;
            from = item;
            item = successor_of(page, *tuple, block);
        }
    }
    for (OffsetNumber item = 1; item <= count; ++item) {
        const std::optional<TupleView> tuple = normal_tuple(page, item);
        if (tuple && is_heap_only_tuple(*tuple) && !is_reached[item] &&
            judge_->fate_of(*tuple).is_live()) {
            note(Problem::broken_chain, item,
                 "is a live heap-only tuple that no update chain leads to, so no index finds it");
        }
    }
}

}  // namespace walkit
