// A timeline's ancestry, as its history file gives it.
#pragma once

#include <vector>

#include "libwal/log/segment_source.h"

namespace walkit {

inline constexpr std::size_t max_history_size = 16 << 20;

class TimelineHistory {
public:
    /// The part of the log, from `begin` up to `end`, that a timeline wrote on this path.
    struct Span {
        TimelineId timeline;
        Lsn begin;
        Lsn end;
    };

    /// A timeline with no known ancestors.
    explicit TimelineHistory(TimelineId timeline);
    /// Throws DataError, naming the file and the line.
    static TimelineHistory parse(TimelineId timeline, std::string_view text);
    /// From the source's history file; without one the timeline has no known ancestors.
    static TimelineHistory read(SegmentSource& source, TimelineId timeline);

    /// Oldest first. The last is the timeline itself and ends at Lsn::max.
    std::span<const Span> spans() const { return spans_; }
    TimelineId newest() const { return spans_.back().timeline; }
    const Span* find(TimelineId timeline) const;
    TimelineId timeline_at(Lsn lsn) const;

private:
    std::vector<Span> spans_;
};

/// "00000002.history".
std::string history_file_name(TimelineId timeline);

/// The highest timeline from `known` on that the source has a history file for.
TimelineId find_latest_timeline(SegmentSource& source, TimelineId known);

}  // namespace walkit
