// Checks the metapage of a hash, GIN, GiST, SP-GiST or BRIN index, and where its entries point.
#pragma once

#include "heapfile/check/index/fault_list.h"
#include "heapfile/cluster/fork_file.h"

namespace walkit {

/// False, with nothing done, for any other access method.
bool check_index_pointers(Oid method, ForkFile& file, bool has_checksums, const ItemMarks& marks,
                          IndexFaultList& faults, WorkerPool& pool);

}  // namespace walkit
