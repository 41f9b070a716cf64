// Makes a load all or nothing.
//
// Frozen rows are visible as soon as they are in a table's file, and pages must not get ahead of
// the log. So until commit everything goes to temporary files, and the cluster is untouched. Then:
//
// 1. The temporary files are synced. A failure up to here leaves no trace.
// 2. pg_control is set to "in production": from now on a server would start with crash recovery.
// 3. One rename makes all the new WAL readable. Recovery finds none of the load, or all of it.
// 4. The pages, pg_xact and pg_commit_ts are put in place, as that recovery would.
// 5. pg_control is set to "shut down" at the new checkpoint, so no recovery is needed.
//
// If rows are not logged, the WAL instead holds records that take them out again, and only step 5,
// which skips those records, commits. Recovery empties an unlogged table in any case.
#pragma once

#include "libwal/load/write/table_writer.h"

namespace walkit {

class LoadTransaction {
public:
    /// The caller holds the directory's lock.
    LoadTransaction(DataDirectory& directory, bool archiving);

    /// `freezes` says whether any of its rows will be frozen.
    TableWriter& open_table(const TargetTable& table, RowLogging logging, bool freezes);
    void commit(LoadSummary& summary);

private:
    void log_new_status_pages();
    void log_undo(TableWriter& writer);
    void log_commit(Timestamp time);
    Checkpoint log_checkpoint(Timestamp time);

    DataDirectory& directory_;
    LogWriter log_;
    Lsn start_;
    Xid xid_;
    Oid next_oid_;
    bool holds_locks_ = false;
    std::vector<std::unique_ptr<TableWriter>> tables_;
};

}  // namespace walkit
