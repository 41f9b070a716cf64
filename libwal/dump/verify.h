// Checks that an archive is whole: every record of every timeline, and every file.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "libwal/dump/report.h"
#include "libwal/log/log_end.h"

namespace walkit {

/// Consecutive valid records of one timeline.
struct WholeRange {
    TimelineId timeline{};
    Lsn start{};
    Lsn end{};
    std::uint64_t records = 0;
    std::optional<Timestamp> first_commit;
    std::optional<Timestamp> last_commit;
};

struct ArchiveFault {
    std::string_view kind;  ///< Such as "gap" or "bad_crc".
    TimelineId timeline{};
    std::string file;  ///< The name of a segment or of a history file.
    Lsn position{};
    std::string cause;
};

struct VerifyHandlers {
    std::function<void(const WholeRange&)> on_range;
    std::function<void(const ArchiveFault&)> on_fault;
};

/// Goes on after damage. The source must be able to list its segments.
void verify_archive(SegmentSource& source, WorkerPool& pool, const VerifyHandlers& handlers);

/// Prints what verify_archive finds, and returns whether the archive is whole.
bool report_archive(SegmentSource& source, WorkerPool& pool, OutputForm form, const Output& output);

}  // namespace walkit
