#include "libwal/load/write/table_writer.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/catalog/core_rows.h"

namespace walkit {

TableWriter::TableWriter(const DataDirectory& directory, TargetTable table,
                         const WritingRules& rules, LogWriter& log, Oid& next_oid)
    : heap_(directory, table.locator, rules, table.fillfactor),
      table_(std::move(table)),
      rules_(rules),
      log_(log),
      next_oid_(next_oid) {
    if (table_.toast) {
        WritingRules toast_rules = rules;
        toast_rules.is_toast = true;
        toast_rules.logging = is_logged() ? RowLogging::single_row : RowLogging::none;
        toast_ = std::make_unique<HeapWriter>(directory, table_.toast->heap, toast_rules, 100);
        index_fork_ = std::make_unique<StagedFork>(directory, table_.toast->index, Fork::main);
    }
}

void TableWriter::number_toast_values(EncodedRows& rows) {
    if (!index_) {
        index_ = std::make_unique<ToastIndexWriter>(*index_fork_, is_logged() ? &log_ : nullptr,
                                                    rules_.xid);
        // Ids need only be unique in the table. Taking them from the counter, unless that is about
        // to wrap around, spares the server a search past them.
        const bool counter_has_room = raw(next_oid_) < 0xF0000000;
        next_toast_value_ = std::max<std::uint64_t>(
            {raw(first_user_oid), raw(index_->highest_old_value()) + std::uint64_t{1},
             counter_has_room ? raw(next_oid_) : 0});
    }
    if (next_toast_value_ + rows.toast_id_offsets.size() > UINT32_MAX) {
        throw Error(
            "the TOAST table of {} has no ids left above its highest; use the server's COPY",
            table_.name);
    }
    rows.number_toast_values(static_cast<Oid>(next_toast_value_));
    next_toast_value_ += rows.toast_id_offsets.size();
    next_oid_ = std::max(next_oid_, static_cast<Oid>(next_toast_value_));
}

void TableWriter::plan(RowBuffers& buffers, bool ends_command) {
    if (!buffers.rows.toast_id_offsets.empty() || !buffers.rows.toast.rows().empty()) {
        number_toast_values(buffers.rows);
    }
    if (toast_) {
        toast_->planner().place(buffers.rows.toast, buffers.toast.plan);
    }
    heap_.planner().place(buffers.rows.heap, buffers.heap.plan);
    if (ends_command) {
        heap_.planner().end_command(rules_.version);
    }
}

void TableWriter::build(RowBuffers& buffers) {
    buffers.records.clear();
    if (toast_) {
        toast_->build(buffers.toast, buffers.records);
    }
    heap_.build(buffers.heap, buffers.records);
}

void TableWriter::log(RowBuffers& buffers, LoadSummary& summary) {
    log_.place(buffers.records);
    heap_.enter_in_maps(buffers.heap, buffers.records);
    summary.rows += buffers.rows.heap.rows().size();
    summary.pages += buffers.heap.plan.pages.size();
    if (toast_) {
        toast_->enter_in_maps(buffers.toast, buffers.records);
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
            index_->add(ToastKey::of(*page.block, row), address);
        }
    }
}

void TableWriter::write(RowBuffers& buffers) {
    if (toast_) {
        toast_->write(buffers.toast, buffers.records);
    }
    heap_.write(buffers.heap, buffers.records);
    log_.write(buffers.records);
}

void TableWriter::finish(LoadSummary& summary) {
    RowBuffers buffers(rules_.version);
    heap_.planner().finish(buffers.heap.plan);
    if (toast_) {
        toast_->planner().finish(buffers.toast.plan);
    }
    build(buffers);
    log(buffers, summary);
    write(buffers);
    heap_.finish();
    summary.map_updates += heap_.map_updates();
    if (toast_) {
        toast_->finish();
        summary.map_updates += toast_->map_updates();
    }
    if (index_) {
        index_->finish();
    }
}

std::vector<StagedFork*> TableWriter::main_forks() {
    if (!toast_) {
        return {&heap_.main_fork()};
    }
    return {&heap_.main_fork(), &toast_->main_fork(), index_fork_.get()};
}

std::vector<StagedFork*> TableWriter::all_forks() {
    const auto own = heap_.forks();
    std::vector<StagedFork*> forks(own.begin(), own.end());
    if (toast_) {
        for (StagedFork* fork : toast_->forks()) {
            forks.push_back(fork);
        }
        forks.push_back(index_fork_.get());
    }
    return forks;
}

}  // namespace walkit
