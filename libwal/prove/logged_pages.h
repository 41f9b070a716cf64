// Rebuilds pages from the WAL alone: from a page's last image, and the records after it.
#pragma once

#include <map>
#include <set>

#include "heapfile/base/worker_pool.h"
#include "heapfile/page/page.h"
#include "libwal/log/log.h"

namespace walkit {

/// The wanted pages as they are after the record at `last`, without checksums. It leaves out those
/// of which the WAL that runs unbroken up to there has no image. Throws if it lacks that record.
std::map<PageId, PageBuffer> rebuild_from_images(const Log& log, const std::set<PageId>& wanted,
                                                 Lsn last, bool hints_logged, WorkerPool& pool);

}  // namespace walkit
