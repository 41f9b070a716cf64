// Compares what two clusters keep outside their relations: the outcomes of transactions,
// multixacts, commit times, prepared transactions and relation maps.
#pragma once

#include "heapfile/cluster/data_directory.h"
#include "heapfile/inspect/mask.h"
#include "heapfile/inspect/relation_names.h"

namespace walkit {

/// One subject for each part that differs, listing at most `limit` findings.
std::vector<Subject> compare_cluster_state(const DataDirectory& a, const DataDirectory& b,
                                           RelationNames& names, MaskProfile profile,
                                           std::size_t limit);

}  // namespace walkit
