// Turns what the user named into a timeline history and a range of LSNs.
#pragma once

#include <functional>

#include "libwal/archive/archive.h"
#include "libwal/log/log_end.h"
#include "libwal/log/record.h"

namespace walkit {

/// Records that start at or after `start` and end at or before `end`.
struct LogRange {
    Lsn start{};
    Lsn end = Lsn::max;
};

/// The position after the record's last byte, not rounded up.
Lsn stored_end(const Record& record, const LogFormat& format);

struct LogRequest {
    /// If empty: the folder of `first_segment`, else the current directory, else $PGDATA.
    WalLocation wal;
    /// From pg_control, if there is one.
    std::optional<LogFormat> format;
    /// Also from there: where to begin if the WAL cannot be listed and nothing else says.
    std::optional<Lsn> checkpoint;
    TimelineId checkpoint_timeline = TimelineId::first;
    /// File names or paths, with whatever suffixes the archive adds.
    std::optional<std::string> first_segment;
    std::optional<std::string> last_segment;
    /// A named segment's timeline comes first; the last resort is the newest that has segments.
    std::optional<TimelineId> timeline;
    std::optional<Lsn> start;
    std::optional<Lsn> end;
    /// If not, only the timeline's own files are read.
    bool follow_history = true;
    std::size_t jobs = 1;
};

/// Fills in the location, if that was empty.
std::unique_ptr<SegmentSource> open_requested_source(FileSystem& fs, LogRequest& request);

class RequestedLog {
public:
    /// Throws UsageError if the parts of the request contradict each other.
    RequestedLog(FileSystem& fs, LogRequest request);

    /// The same object for as long as this one lives.
    const Log& log() const { return *log_; }
    LogRange range() const { return range_; }
    /// Empty unless the archive goes on across pg_upgrade. log() is of one of them.
    const std::vector<LogEra>& eras() const { return eras_; }
    /// The timelines that hold WAL which is not on this history, if none was asked for.
    std::vector<TimelineId> timelines_passed_over() const;

    /// Calls `read_on` until it returns an end that lasts. Each call goes on after the last record
    /// of the one before, and gives that record's end as last_end. Between calls log() gets the
    /// segments and timelines that have appeared. With `follow`, the end of the WAL is waited at
    /// until an interrupt. Throws Error if the log branches before what has been read, or if
    /// what comes next is older than the oldest segment.
    LogEnd read_to_end(bool follow, const std::function<LogEnd()>& read_on);

private:
    void refresh(Lsn read_up_to, SegmentId current, std::shared_ptr<const Segment> held);
    void require_not_removed(const LogEnd& end) const;
    TimelineHistory choose_history(SegmentSource& source) const;
    SegmentId named_segment(const std::string& operand) const;
    LogRange choose_range() const;

    FileSystem* fs_;
    LogRequest request_;
    std::unique_ptr<SegmentSource> source_;
    std::vector<LogEra> eras_;
    std::optional<Log> log_;
    LogRange range_;
};

}  // namespace walkit
