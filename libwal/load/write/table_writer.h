// One table that is being filled, with its TOAST table and that table's index.
#pragma once

#include "libwal/load/index/toast_index.h"
#include "libwal/load/target/target_table.h"
#include "libwal/load/write/heap_writer.h"
#include "libwal/load/write/load_transaction.h"

namespace walkit {

/// One thread's pages and records on their way to disk. Its memory is used again and again.
struct RowBuffers {
    explicit RowBuffers(PgVersion version) : records(version) {}

    std::size_t row_count = 0;
    PageBatch heap;
    PageBatch toast;
    NewBatch records;
};

/// Rows go through plan, build, log and write. Plan and log must each see the buffers in order,
/// and only do bookkeeping; all that touches every byte may run on many threads at once.
class TableWriter {
public:
    /// `freezes` says whether any of its rows will be frozen. It borrows the rest.
    TableWriter(LoadTransaction& transaction, const TargetTable& table, bool freezes);

    /// The buffers borrow from the rows.
    void plan(EncodedRows& rows, RowBuffers& buffers);
    /// Ends a COPY command, after its last rows are planned.
    void end_command() { heap_.planner().end_command(rules_.version); }
    void build(RowBuffers& buffers);
    /// Adds to the summary's counts of rows and pages.
    void log(RowBuffers& buffers, LoadSummary& summary);
    void write(RowBuffers& buffers);
    /// Takes the last pages through those steps, and notes the table's size for pg_class. Returns
    /// about how many rows the table has now.
    double finish(LoadSummary& summary);

    bool is_logged() const { return heap_.is_logged(); }

private:
    struct ToastWriter {
        HeapWriter heap;
        ToastIndexWriter index;
        std::uint64_t next_value = 0;
    };

    void start_toast();
    void number_toast_values(EncodedRows& rows);
    void hide_frozen_rows(bool has_toast_pages);
    void index_toast_rows(const PagePlan& plan);
    double estimate_old_rows();

    LoadTransaction& transaction_;
    const TargetTable& table_;
    WritingRules rules_;
    HeapWriter heap_;
    std::unique_ptr<ToastWriter> toast_;  ///< Made with the first TOAST value.
    bool must_hide_heap_;
    bool must_hide_toast_;
    std::uint64_t row_count_ = 0;
};

}  // namespace walkit
