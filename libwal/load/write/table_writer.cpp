#include "libwal/load/write/table_writer.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/catalog/catalog_file.h"
#include "heapfile/cluster/status/outcomes.h"

namespace walkit {

TableWriter::TableWriter(LoadTransaction& transaction, const TargetTable& table, bool freezes)
    : transaction_(transaction),
      table_(table),
      rules_(transaction.rules_for(table.is_unlogged)),
      heap_(transaction.staging(), table.locator, rules_, table.fillfactor),
      must_hide_heap_(freezes && is_logged() && table.relation != nullptr),
      must_hide_toast_(must_hide_heap_) {}

void TableWriter::start_toast() {
    WritingRules rules = rules_;
    rules.is_toast = true;
    rules.logging = is_logged() ? RowLogging::single_row : RowLogging::none;
    Staging& staging = transaction_.staging();
    toast_ = std::make_unique<ToastWriter>(
        ToastWriter{{staging, *table_.toast->heap->locator, rules, 100},
                    {staging.fork(*table_.toast->index->locator, Fork::main),
                     is_logged() ? &transaction_.log() : nullptr, rules.xid}});
    // Ids need only be unique in the table. Taking them from the counter, unless that is about to
    // wrap around, spares the server a search past them.
    const std::uint32_t counter = raw(transaction_.next_oid());
    toast_->next_value = std::max<std::uint64_t>(
        {raw(first_user_oid), raw(toast_->index.highest_old_value()) + std::uint64_t{1},
         counter < 0xF0000000 ? counter : 0});
}

void TableWriter::number_toast_values(EncodedRows& rows) {
    if (toast_->next_value + rows.toast_id_offsets.size() > UINT32_MAX) {
        throw Error(
            "the TOAST table of {} has no ids left above its highest; use the server's COPY",
            table_.name);
    }
    rows.number_toast_values(static_cast<Oid>(toast_->next_value));
    toast_->next_value += rows.toast_id_offsets.size();
    Oid& counter = transaction_.next_oid();
    counter = std::max(counter, static_cast<Oid>(toast_->next_value));
}

void TableWriter::plan(EncodedRows& rows, RowBuffers& buffers) {
    buffers.row_count = rows.heap.rows().size();
    buffers.toast.plan.pages.clear();
    if (!rows.toast_id_offsets.empty() || !rows.toast.rows().empty()) {
        if (!toast_) {
            start_toast();
        }
        number_toast_values(rows);
        toast_->heap.planner().place(rows.toast, buffers.toast.plan);
    }
    heap_.planner().place(rows.heap, buffers.heap.plan);
}

// Only the plan tells whether toast_ may be used: another thread may be making it just now.
void TableWriter::build(RowBuffers& buffers) {
    buffers.records.clear();
    if (!buffers.toast.plan.pages.empty()) {
        toast_->heap.build(buffers.toast, buffers.records);
    }
    heap_.build(buffers.heap, buffers.records);
}

void TableWriter::hide_frozen_rows(bool has_toast_pages) {
    std::vector<const Relation*> hidden;
    if (std::exchange(must_hide_heap_, false)) {
        transaction_.lock(*table_.relation);
        hidden = {table_.relation};
    }
    if (has_toast_pages && std::exchange(must_hide_toast_, false)) {
        hidden.insert(hidden.end(), {table_.toast->heap, table_.toast->index});
    }
    if (!hidden.empty()) {
        transaction_.hide_until_commit(hidden);
    }
}

void TableWriter::log(RowBuffers& buffers, LoadSummary& summary) {
    const bool has_toast_pages = !buffers.toast.plan.pages.empty();
    if (!buffers.records.empty()) {
        hide_frozen_rows(has_toast_pages);
    }
    transaction_.log().place(buffers.records);
    heap_.enter_in_maps(buffers.heap, buffers.records);
    row_count_ += buffers.row_count;
    summary.rows += buffers.row_count;
    summary.pages += buffers.heap.plan.pages.size();
    if (has_toast_pages) {
        toast_->heap.enter_in_maps(buffers.toast, buffers.records);
        index_toast_rows(buffers.toast.plan);
        summary.toast_pages += buffers.toast.plan.pages.size();
    }
}

void TableWriter::index_toast_rows(const PagePlan& plan) {
    for (std::uint32_t index = 0; index < plan.pages.size(); ++index) {
        const PagePlan::PlannedPage& page = plan.pages[index];
        ItemPointer address{plan.first_block + index, 0};
        for (const RowBlock::Row& row : page.rows) {
            ++address.offset;
            toast_->index.add(ToastKey::of(*page.block, row), address);
        }
    }
}

void TableWriter::write(RowBuffers& buffers) {
    if (!buffers.toast.plan.pages.empty()) {
        toast_->heap.write(buffers.toast, buffers.records);
    }
    heap_.write(buffers.heap, buffers.records);
    transaction_.log().write(buffers.records);
}

// A small table is counted, and a large one sampled unless the server's count is of this size.
double TableWriter::estimate_old_rows() {
    constexpr std::uint64_t most_sampled_pages = 1000;
    StagedFork& fork = heap_.main_fork();
    const std::uint64_t pages = fork.old_block_count();
    if (pages > most_sampled_pages && pages == table_.recorded_pages && table_.recorded_rows > 0) {
        return table_.recorded_rows;
    }
    const std::uint64_t samples = std::min(pages, most_sampled_pages);
    RowJudge judge(transaction_.directory());
    double rows = 0;
    for (std::uint64_t sample = 0; sample < samples; ++sample) {
        const auto block = static_cast<BlockNumber>(sample * pages / samples);
        visit_tuples(fork.read_old(block).page(), block,
                     [&](TupleView tuple, ItemPointer /*place*/) {
                         rows += judge.fate_of(tuple).is_live() ? 1 : 0;
                     });
    }
    return samples == 0 ? 0 : rows * static_cast<double>(pages) / static_cast<double>(samples);
}

double TableWriter::finish(LoadSummary& summary) {
    RowBuffers buffers(rules_.version);
    heap_.planner().finish(buffers.heap.plan);
    if (toast_) {
        toast_->heap.planner().finish(buffers.toast.plan);
    }
    build(buffers);
    log(buffers, summary);
    write(buffers);
    heap_.finish();
    summary.map_updates += heap_.map_updates();
    std::vector<Locator> files{table_.locator};
    if (toast_) {
        toast_->heap.finish();
        toast_->index.finish();
        summary.map_updates += toast_->heap.map_updates();
        files.insert(files.end(), {*table_.toast->heap->locator, *table_.toast->index->locator});
    }
    if (!is_logged() && !table_.is_unlogged) {
        for (const Locator& file : files) {
            transaction_.undo_after_crash(transaction_.staging().fork(file, Fork::main));
        }
    }
    if (table_.relation == nullptr) {
        return static_cast<double>(row_count_);
    }
    const double rows = estimate_old_rows() + static_cast<double>(row_count_);
    transaction_.set_counts(*table_.relation,
                            {heap_.block_count(), rows, heap_.added_frozen_pages()});
    return rows;
}

}  // namespace walkit
