// pg_replslot: the replication slots that a cluster keeps.
#pragma once

#include "heapfile/cluster/data_directory.h"

namespace walkit {

struct ReplicationSlot {
    std::string name;
    Oid database;  ///< Invalid for a physical slot.
    Lsn restart;   ///< Invalid if the slot needs no WAL, or has lost it.
};

std::vector<ReplicationSlot> read_replication_slots(const DataDirectory& directory);

/// The names of the logical slots that decode a database.
std::vector<std::string> logical_slots(const DataDirectory& directory, Oid database);

void remove_replication_slot(const DataDirectory& directory, const std::string& name);

/// Removes the rewrite mappings and snapshots in pg_logical that no logical slot will read, as a
/// checkpoint does. If there are such slots, those from `redo` on stay in any case.
void remove_unneeded_decoding_files(const DataDirectory& directory, Lsn redo);

}  // namespace walkit
