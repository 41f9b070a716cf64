// Checks that an archive is whole: every record of every timeline, and every file.
#pragma once

#include "heapfile/base/worker_pool.h"
#include "libwal/archive/requested_log.h"
#include "libwal/dump/report.h"

namespace walkit {

/// Consecutive valid records of one timeline.
struct WholeRange {
    TimelineId timeline{};
    Lsn start{};
    Lsn end{};
    std::string first_segment;
    std::string last_segment;
    std::uint64_t records = 0;
    /// Those of extensions, whose content is unknown and which walkit cannot replay.
    std::uint64_t extension_records = 0;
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

/// The log is dealt out to shards in stripes of this many segments. They depend on no listing, so
/// that shards which start at different times still leave nothing out.
inline constexpr SegmentNumber segments_per_stripe = 32;

struct VerifyScope {
    /// Records that start in it. It is a fault if the WAL does not reach an end that is given.
    LogRange range;
    /// Only this timeline and its ancestors. A source that cannot list needs one, and a start.
    std::optional<TimelineId> timeline;
    std::uint32_t shard = 0;
    std::uint32_t shard_count = 1;
};

/// Goes on after damage. Returns the number of segments in the scope.
std::size_t verify_archive(SegmentSource& source, const VerifyScope& scope, WorkerPool& pool,
                           const VerifyHandlers& handlers);

/// Prints what verify_archive finds.
class VerifyReport {
public:
    VerifyReport(OutputForm form, Output output) : form_(form), output_(std::move(output)) {}

    /// Once for each era of the archive.
    void verify(SegmentSource& source, const VerifyScope& scope, WorkerPool& pool);
    /// `limits` says what the check was confined to, if it was.
    void write_summary(const std::optional<std::string>& limits) const;

    std::uint64_t records() const { return records_; }
    std::uint64_t extension_records() const { return extension_records_; }
    std::uint64_t faults() const { return faults_; }

private:
    OutputForm form_;
    Output output_;
    std::vector<LogFormat> formats_;
    std::uint64_t records_ = 0;
    std::uint64_t extension_records_ = 0;
    std::uint64_t faults_ = 0;
    std::uint64_t segments_ = 0;
};

}  // namespace walkit
