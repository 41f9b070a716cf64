#include "libwal/dump/verify.h"

#include <algorithm>
#include <map>
#include <set>

#include "libwal/dump/timeline_check.h"

namespace walkit {
namespace {

class ArchiveCheck {
public:
    ArchiveCheck(SegmentSource& source, const VerifyScope& scope, WorkerPool& pool,
                 const VerifyHandlers& handlers)
        : source_(&source),
          format_(source.format()),
          scope_(scope),
          pool_(&pool),
          listed_(source.list()),
          // Timelines overlap where one branches off, and a fault there is met on both.
          once_{handlers.on_range, [this, &handlers](const ArchiveFault& fault) {
                    if (reported_.emplace(fault.file, fault.position).second) {
                        handlers.on_fault(fault);
                    }
                }} {}

    std::size_t run() {
        choose_timelines();
        for (const VerifiedPart part : parts()) {
            std::map<TimelineId, Lsn> read_up_to;
            for (const auto& [timeline, until] : timelines_) {
                TimelineCheck& check = check_of(timeline);
                Lsn own_from = Lsn::invalid;
                for (const TimelineHistory::Span& span : check.history().spans()) {
                    if (const auto ancestor = read_up_to.find(span.timeline);
                        ancestor != read_up_to.end()) {
                        own_from = std::max(own_from, std::min(ancestor->second, span.end));
                    }
                }
                check.run({{part.range.start, std::min(part.range.end, until)}, part.adjoins},
                          own_from);
                read_up_to[timeline] = check.last_end();
            }
            if (part.range.end == scope_.range.end && part.range.end != Lsn::max) {
                require_end_reached(part.range);
            }
        }
        check_newer_histories();
        return count_segments();
    }

private:
    SegmentNumber stripe_of(Lsn lsn) const { return format_.segment_of(lsn) / segments_per_stripe; }
    bool owns(SegmentNumber stripe) const { return stripe % scope_.shard_count == scope_.shard; }

    void choose_timelines() {
        std::optional<TimelineHistory> wanted;
        if (scope_.timeline) {
            wanted = checked_history(*scope_.timeline, false);
            timelines_[*scope_.timeline] = Lsn::max;
        }
        for (const SegmentId id : listed_.value_or(std::vector<SegmentId>())) {
            first_segments_.emplace(id.timeline, id.number);
            const TimelineHistory::Span* const span = wanted ? wanted->find(id.timeline) : nullptr;
            if (!wanted || span != nullptr) {
                timelines_.emplace(id.timeline, span != nullptr ? span->end : Lsn::max);
            }
        }
    }

    std::vector<VerifiedPart> parts() const {
        const LogRange range = scope_.range;
        if (scope_.shard_count == 1) {
            return {{range}};
        }
        // A gap begins right after a segment, or at an end of the range.
        std::set<SegmentNumber> stripes{stripe_of(range.start)};
        if (range.end != Lsn::max) {
            stripes.insert(stripe_of(range.end - 1));
        }
        for (const SegmentId id : listed_.value_or(std::vector<SegmentId>())) {
            stripes.insert(
                {id.number / segments_per_stripe, (id.number + 1) / segments_per_stripe});
        }
        std::vector<VerifiedPart> owned;
        for (const SegmentNumber stripe : stripes) {
            const Lsn start = format_.segment_start(stripe * segments_per_stripe);
            const Lsn end = format_.segment_start((stripe + 1) * segments_per_stripe);
            if (owns(stripe) && start < range.end && end > range.start) {
                owned.push_back({{std::max(start, range.start), std::min(end, range.end)},
                                 start > range.start});
            }
        }
        return owned;
    }

    TimelineCheck& check_of(TimelineId timeline) {
        if (!checks_.contains(timeline)) {
            const bool has_older =
                !first_segments_.empty() && first_segments_.begin()->first < timeline;
            checks_[timeline] = make_timeline_check(
                Log(*source_, checked_history(timeline, has_older)), *pool_, once_);
        }
        return *checks_.at(timeline);
    }

    /// A fault of a whole history file belongs to the first shard.
    TimelineHistory checked_history(TimelineId timeline, bool is_needed) const {
        const auto report = [&](std::string_view kind, std::string cause) {
            if (scope_.shard == 0) {
                once_.on_fault({kind, timeline, history_file_name(timeline), {}, std::move(cause)});
            }
        };
        try {
            TimelineHistory history = TimelineHistory::read(*source_, timeline);
            const Lsn begin = history.spans().back().begin;
            const auto first = first_segments_.find(timeline);
            if (history.spans().size() == 1 && is_needed) {
                report("missing_history", "without it no recovery can switch to this timeline");
            } else if (first != first_segments_.end() &&
                       first->second < format_.segment_of(begin)) {
                report("bad_history",
                       fmt::format("it has the timeline begin at {}, after its segment {}", begin,
                                   format_.segment_name({timeline, first->second})));
            }
            return history;
        } catch (const DataError& error) {
            report("bad_history", error.what());
        }
        return TimelineHistory(timeline);
    }

    /// Recovery to the latest timeline reads these, although they have no segments yet.
    void check_newer_histories() {
        if (scope_.timeline || timelines_.empty()) {
            return;
        }
        for (TimelineId timeline = timelines_.rbegin()->first; raw(timeline) < UINT32_MAX;) {
            timeline = TimelineId{raw(timeline) + 1};
            if (checked_history(timeline, false).spans().size() == 1) {
                return;
            }
        }
    }

    void require_end_reached(LogRange range) {
        Lsn furthest = range.start;
        for (const auto& [timeline, check] : checks_) {
            const LogEnd& end = check->ending();
            const bool was_cut_off = timelines_.at(timeline) < range.end;
            if (!was_cut_off && (end.kind != LogEnd::Kind::clean || end.position >= range.end ||
                                 format_.record_start(end.last_end) >= range.end)) {
                return;
            }
            furthest = std::max(furthest, check->last_end());
        }
        const TimelineId newest = timelines_.rbegin()->first;
        once_.on_fault({"gap", newest, format_.segment_name({newest, format_.segment_of(furthest)}),
                        furthest, fmt::format("the WAL does not go on to {}", range.end)});
    }

    std::size_t count_segments() const {
        if (!listed_) {
            return checks_.begin()->second->present().size();
        }
        return std::ranges::count_if(*listed_, [&](SegmentId id) {
            const auto timeline = timelines_.find(id.timeline);
            return timeline != timelines_.end() && owns(id.number / segments_per_stripe) &&
                   id.number >= format_.segment_of(scope_.range.start) &&
                   format_.segment_start(id.number) < std::min(scope_.range.end, timeline->second);
        });
    }

    SegmentSource* source_;
    LogFormat format_;
    VerifyScope scope_;
    WorkerPool* pool_;
    std::optional<std::vector<SegmentId>> listed_;
    std::set<std::pair<std::string, Lsn>> reported_;
    VerifyHandlers once_;
    /// Those to check, each with the position up to which it is.
    std::map<TimelineId, Lsn> timelines_;
    std::map<TimelineId, SegmentNumber> first_segments_;
    std::map<TimelineId, std::unique_ptr<TimelineCheck>> checks_;
};

}  // namespace

std::size_t verify_archive(SegmentSource& source, const VerifyScope& scope, WorkerPool& pool,
                           const VerifyHandlers& handlers) {
    return ArchiveCheck(source, scope, pool, handlers).run();
}

}  // namespace walkit
