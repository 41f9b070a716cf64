// Where to begin reading for changes. The first change to a page after a checkpoint logs its image,
// so the WAL from the checkpoint before a transaction began holds every old row that it touched.
#pragma once

#include "libwal/rows/changes/change_request.h"

namespace walkit {

struct ChangeStart {
    /// Reading begins at its redo pointer. It is never later than the data directory's own.
    Checkpoint checkpoint;
    /// Transactions that commit before this are not wanted.
    Lsn first_commit{};
    /// Whether WAL goes on after the directory's time: a backup, or an old copy.
    bool source_is_older = false;
};

/// Goes back from the directory's checkpoint as far as the request needs, or the WAL reaches.
ChangeStart find_change_start(const DataDirectory& directory, const StartingPoint& stored,
                              const ChangeRequest& request, WorkerPool& pool);

}  // namespace walkit
