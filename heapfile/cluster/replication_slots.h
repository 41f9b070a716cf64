// pg_replslot: the replication slots that a cluster keeps.
#pragma once

#include "heapfile/cluster/data_directory.h"

namespace walkit {

/// The names of the logical slots that decode a database or, without one, any database.
std::vector<std::string> logical_slots(const DataDirectory& directory, std::optional<Oid> database);

void remove_replication_slot(const DataDirectory& directory, const std::string& name);

}  // namespace walkit
