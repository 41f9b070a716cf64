// Where replay of a data directory starts, and how far it must go before the data is consistent.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/cluster/backup_label.h"
#include "libwal/log/log.h"
#include "libwal/recovery/target.h"
#include "libwal/recovery/wal_supply.h"

namespace walkit {

struct StartingPoint {
    Log log;
    /// What pg_control must say before anything else changes. It holds the checkpoint to start
    /// from, and all that is known of where consistency lies.
    ControlFile control;
    /// From a backup's tablespace_map, with the locations that may be written to still to check.
    std::vector<TablespaceLocation> tablespace_map;
    /// This very directory wrote the WAL to its end. Only then is wal_level=minimal enough.
    bool wrote_all_wal = false;
    /// It crashed, and nothing says how far its files had got.
    bool lacks_own_wal = false;

    Lsn redo() const { return control.checkpoint.redo; }
    /// A crashed cluster's files may hold anything that its own log does, so all of that must be
    /// replayed, and no LSN in pg_control says how far that is.
    bool needs_all_wal() const { return control.status == ClusterStatus::in_crash_recovery; }
    /// A backup of a primary is consistent only from its BACKUP_END record on.
    bool awaits_backup_end() const {
        return control.backup_start != Lsn::invalid && control.backup_end == Lsn::invalid;
    }
};

/// `current` is the timeline that the data is on.
TimelineHistory choose_history(SegmentSource& source, TimelineChoice choice, TimelineId current);

/// Whether a valid record begins where one has ended.
bool has_record_at(const Log& log, Lsn end, WorkerPool& pool);

/// Writes nothing. Throws Error if this WAL or timeline does not go on from the directory.
StartingPoint find_starting_point(const DataDirectory& directory, WalSupply& supply,
                                  TimelineChoice timeline, WorkerPool& pool);

}  // namespace walkit
