// Feeds a range of the log, filtered, to reports.
#pragma once

#include "libwal/archive/requested_log.h"
#include "libwal/dump/record_filter.h"
#include "libwal/dump/report.h"
#include "libwal/log/scan.h"

namespace walkit {

struct DumpOptions {
    LogRange range;
    RecordFilter filter;
    /// Stop after so many selected records.
    std::uint64_t limit = UINT64_MAX;
    /// At the end of the log wait for more, until interrupted.
    bool follow = false;
    /// Gets the first record's position, before any report sees it.
    std::function<void(Lsn)> on_first_record;
};

/// The caller finishes the reports. last_record is invalid if the range held no record.
LogEnd dump_log(RequestedLog& log, const DumpOptions& options, WorkerPool& pool,
                std::span<const std::unique_ptr<DumpReport>> reports);

}  // namespace walkit
