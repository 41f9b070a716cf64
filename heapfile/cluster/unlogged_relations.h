// Unlogged relations, known by their init forks. Their rows do not outlive a recovery.
#pragma once

#include "heapfile/cluster/data_directory.h"

namespace walkit {

/// For the start of recovery: durably removes every fork of theirs but the init fork.
void clear_unlogged_relations(const DataDirectory& directory);

/// For its end: also gives each a main fork that is a copy of its init fork.
void reset_unlogged_relations(const DataDirectory& directory);

}  // namespace walkit
