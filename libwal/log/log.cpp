#include "libwal/log/log.h"

#include <algorithm>

namespace walkit {

SegmentId Log::segment_id(SegmentNumber number) const {
    return {history_.timeline_at(format_.segment_start(number + 1) - 1), number};
}

std::string Log::segment_name(Lsn lsn) const {
    return format_.segment_name(segment_id(format_.segment_of(lsn)));
}

Log::OpenSegment Log::open(SegmentNumber number) const {
    const Lsn start = format_.segment_start(number);
    const Lsn last = format_.segment_start(number + 1) - 1;
    const auto spans = history_.spans();
    for (auto span = spans.rbegin(); span != spans.rend() && span->end > start; ++span) {
        if (span->begin > last) {
            continue;
        }
        if (auto segment = source_->open({span->timeline, number})) {
            return {std::move(segment), span->end};
        }
    }
    return {};
}

void Log::read_ahead(SegmentNumber number, SegmentNumber last) const {
    constexpr std::size_t horizon = 64;  // The source decides how many of them to act on.
    std::vector<SegmentId> upcoming;
    for (; number <= last && upcoming.size() < horizon; ++number) {
        upcoming.push_back(segment_id(number));
    }
    source_->expect(upcoming);
}

std::vector<SegmentNumber> Log::present_segments() const {
    std::vector<SegmentNumber> numbers;
    for (const SegmentId id : source_->list().value_or(std::vector<SegmentId>{})) {
        const TimelineHistory::Span* const span = history_.find(id.timeline);
        if (span != nullptr && format_.segment_of(span->begin) <= id.number &&
            format_.segment_start(id.number) < span->end) {
            numbers.push_back(id.number);
        }
    }
    std::sort(numbers.begin(), numbers.end());
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return numbers;
}

}  // namespace walkit
