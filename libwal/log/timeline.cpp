#include "libwal/log/timeline.h"

#include <algorithm>
#include <charconv>

#include "heapfile/base/error.h"

namespace walkit {
namespace {

std::string_view take_word(std::string_view& line) {
    constexpr std::string_view blanks = " \t\r";
    line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
    const std::string_view word = line.substr(0, line.find_first_of(blanks));
    line.remove_prefix(word.size());
    return word;
}

}  // namespace

TimelineHistory::TimelineHistory(TimelineId timeline)
    : spans_{{timeline, Lsn::invalid, Lsn::max}} {}

TimelineHistory TimelineHistory::parse(TimelineId timeline, std::string_view text) {
    std::vector<Span> spans;
    Lsn begin = Lsn::invalid;
    for (std::size_t number = 1; !text.empty(); ++number) {
        std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(line.size() + 1, text.size()));
        const std::string_view first = take_word(line);
        if (first.empty() || first.starts_with('#')) {
            continue;
        }
        const auto fault = [&](std::string_view cause) {
            return DataError("{}, line {}: {}", history_file_name(timeline), number, cause);
        };
        std::uint32_t parent = 0;
        const char* const first_end = first.data() + first.size();
        const std::optional<Lsn> end = parse_lsn(take_word(line));
        if (std::from_chars(first.data(), first_end, parent).ptr != first_end || parent == 0 ||
            !end) {
            throw fault("expected a timeline number and an LSN");
        }
        if (parent >= raw(timeline) || (!spans.empty() && parent <= raw(spans.back().timeline))) {
            throw fault("timelines must rise, and stay below the file's own");
        }
        // A recovery that stopped before its timeline began leaves that ancestor no part.
        for (auto span = spans.rbegin(); span != spans.rend() && span->end > *end; ++span) {
            span->begin = std::min(span->begin, *end);
            span->end = *end;
        }
        spans.push_back({TimelineId{parent}, std::min(begin, *end), *end});
        begin = *end;
    }
    spans.push_back({timeline, begin, Lsn::max});
    TimelineHistory history(timeline);
    history.spans_ = std::move(spans);
    return history;
}

TimelineHistory TimelineHistory::read(SegmentSource& source, TimelineId timeline) {
    const auto text = timeline == TimelineId::first ? std::nullopt : source.history(timeline);
    return text ? parse(timeline, *text) : TimelineHistory(timeline);
}

const TimelineHistory::Span* TimelineHistory::find(TimelineId timeline) const {
    const auto found = std::find_if(spans_.begin(), spans_.end(),
                                    [&](const Span& span) { return span.timeline == timeline; });
    return found == spans_.end() ? nullptr : &*found;
}

TimelineId TimelineHistory::timeline_at(Lsn lsn) const {
    return std::partition_point(spans_.begin(), spans_.end() - 1,
                                [&](const Span& span) { return span.end <= lsn; })
        ->timeline;
}

std::string history_file_name(TimelineId timeline) {
    return fmt::format("{:08X}.history", raw(timeline));
}

TimelineId find_latest_timeline(SegmentSource& source, TimelineId known) {
    // Like the server, stop at the first number that has no file.
    while (raw(known) < UINT32_MAX && source.history(TimelineId{raw(known) + 1})) {
        known = TimelineId{raw(known) + 1};
    }
    return known;
}

}  // namespace walkit
