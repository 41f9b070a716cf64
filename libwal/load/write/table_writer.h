// One table that is being filled, with its TOAST table and that table's index.
#pragma once

#include "libwal/load/index/toast_index.h"
#include "libwal/load/write/heap_writer.h"

namespace walkit {

/// One thread's rows on their way to disk. Its memory is used again and again.
struct RowBuffers {
    explicit RowBuffers(PgVersion version) : records(version) {}

    EncodedRows rows;
    PageBatch heap;
    PageBatch toast;
    NewBatch records;
};

/// Rows go through plan, build, log and write. Plan and log must each see the buffers in order,
/// and only do bookkeeping; all that touches every byte may run on many threads at once.
class TableWriter {
public:
    /// `next_oid` is the cluster's counter. It gives the ids of TOAST values.
    TableWriter(const DataDirectory& directory, TargetTable table, const WritingRules& rules,
                LogWriter& log, Oid& next_oid);

    const TargetTable& table() const { return table_; }

    void plan(RowBuffers& buffers, bool ends_command);
    void build(RowBuffers& buffers);
    /// Adds to the summary's counts of rows and pages.
    void log(RowBuffers& buffers, LoadSummary& summary);
    void write(RowBuffers& buffers);
    /// Takes the last pages through those steps.
    void finish(LoadSummary& summary);

    bool is_logged() const { return heap_.is_logged(); }
    bool logs_row_by_row() const { return rules_.logging == RowLogging::single_row; }
    /// Those of the table, the TOAST table and the index, if there are such.
    std::vector<StagedFork*> main_forks();
    std::vector<StagedFork*> all_forks();

private:
    void number_toast_values(EncodedRows& rows);
    void index_toast_rows(const PagePlan& plan);

    HeapWriter heap_;
    std::unique_ptr<HeapWriter> toast_;
    std::unique_ptr<StagedFork> index_fork_;
    std::unique_ptr<ToastIndexWriter> index_;  ///< Made with the first TOAST value.
    TargetTable table_;
    WritingRules rules_;
    LogWriter& log_;
    Oid& next_oid_;
    std::uint64_t next_toast_value_ = 0;
};

}  // namespace walkit
