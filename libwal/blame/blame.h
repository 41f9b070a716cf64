// Finds, for each finding of a report, the WAL record that explains it.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "heapfile/inspect/report.h"
#include "libwal/log/log.h"

namespace walkit {

/// Reads all of the log before `stop`, going on after gaps and damage, which the report then
/// notes. A finding about visibility bits gets the first record that cleared them after they were
/// last set, if there is one; any other gets the last record that changed its page.
void assign_blame(FindingReport& report, const Log& log, Lsn stop, WorkerPool& pool);

}  // namespace walkit
