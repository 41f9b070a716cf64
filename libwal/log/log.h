// One line of history through a source: the log as a reader sees it.
#pragma once

#include "libwal/log/segment_source.h"
#include "libwal/log/timeline.h"

namespace walkit {

class Log {
public:
    Log(SegmentSource& source, TimelineHistory history)
        : source_(&source), history_(std::move(history)), format_(source.format()) {}

    SegmentSource& source() const { return *source_; }
    const TimelineHistory& history() const { return history_; }
    const LogFormat& format() const { return format_; }

    /// The file that should hold a segment: that of the newest timeline begun in or before it.
    SegmentId segment_id(SegmentNumber number) const;
    /// The name of the file that should hold an LSN.
    std::string segment_name(Lsn lsn) const;

    struct OpenSegment {
        std::shared_ptr<const Segment> segment;  ///< Null if it is missing.
        /// Where the file leaves this history. An ancestor's file stands in for a missing one,
        /// but only up to the switch.
        Lsn valid_until = Lsn::max;
    };
    OpenSegment open(SegmentNumber number) const;

    /// Tells the source that reading has reached this segment and will go on to `last`.
    void read_ahead(SegmentNumber number, SegmentNumber last) const;

    /// The segments on this history that the source has, in order; empty if it cannot list.
    std::vector<SegmentNumber> present_segments() const;

private:
    SegmentSource* source_;
    TimelineHistory history_;
    LogFormat format_;
};

}  // namespace walkit
