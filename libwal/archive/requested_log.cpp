#include "libwal/archive/requested_log.h"

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <thread>

#include "heapfile/base/interrupt.h"
#include "heapfile/io/files.h"
#include "libwal/archive/file_name.h"

namespace walkit {
namespace {

constexpr std::chrono::milliseconds follow_pause{250};
/// Each look runs a restore command dozens of times.
constexpr int pauses_between_fetches = 8;

/// The newest file of an archive is incomplete for as long as it is being copied there.
bool may_be_arriving(const LogEnd& end) {
    return end.resumes_at == Lsn::invalid && (end.obstacle == Obstacle::short_segment ||
                                              end.obstacle == Obstacle::unreadable_segment);
}

std::string plain_segment_name(const std::string& operand) {
    const std::optional<WalFileName> name = parse_wal_file_name(base_name(operand));
    if (!name || name->is_history) {
        throw UsageError("\"{}\" is not the name of a segment; name a folder or tar file with -p",
                         operand);
    }
    return name->plain;
}

/// A server recycles a segment by renaming it, and does not overwrite it until much later. So the
/// file that is being followed stays open, and is read to its end under its old name.
class WithHeldSegment final : public SegmentSource {
public:
    WithHeldSegment(std::unique_ptr<SegmentSource> source, SegmentId id,
                    std::shared_ptr<const Segment> held)
        : source_(std::move(source)), id_(id), held_(std::move(held)) {}

    const std::string& name() const override { return source_->name(); }
    const LogFormat& format() const override { return source_->format(); }
    std::shared_ptr<const Segment> open(SegmentId id) override {
        std::shared_ptr<const Segment> segment = source_->open(id);
        return !segment && id == id_ ? held_ : segment;
    }
    void expect(std::span<const SegmentId> upcoming) override { source_->expect(upcoming); }
    std::optional<std::vector<SegmentId>> list() override { return source_->list(); }
    std::optional<std::string> history(TimelineId timeline) override {
        return source_->history(timeline);
    }

private:
    std::unique_ptr<SegmentSource> source_;
    SegmentId id_;
    std::shared_ptr<const Segment> held_;
};

std::shared_ptr<const Segment> open_if_sound(SegmentSource& source, SegmentId id) {
    try {
        return source.open(id);
    } catch (const DataError&) {
        return nullptr;
    }
}

std::vector<SegmentId> listed_segments(SegmentSource& source) {
    return source.list().value_or(std::vector<SegmentId>());
}

}  // namespace

Lsn stored_end(const Record& record, const LogFormat& format) {
    if (record.rmgr != RmgrId::xlog || record.opcode() != switch_opcode) {
        return record.end_lsn - (max_align(record.total_length) - record.total_length);
    }
    const Lsn end = record.lsn + record.total_length;
    const Lsn next_page = page_start(record.lsn) + wal_page_size;
    return end > next_page ? end + format.page_header_size(next_page) : end;
}

std::unique_ptr<SegmentSource> open_requested_source(FileSystem& fs, LogRequest& request) {
    const std::string operand = request.first_segment.value_or("");
    const WantedWal wanted{request.format, request.first_segment ? plain_segment_name(operand) : "",
                           request.start, request.timeline};
    if (request.wal.empty() && operand.find('/') != std::string::npos) {
        request.wal.paths = {parent_path(operand)};
    }
    if (request.wal.empty()) {
        try {
            request.wal.paths = {"."};
            return open_wal(fs, request.wal, request.jobs, wanted);
        } catch (const NoWalError&) {
            const char* data_directory = secure_getenv("PGDATA");
            if (data_directory == nullptr) {
                throw;
            }
            request.wal.paths = {data_directory};
        }
    }
    return open_wal(fs, request.wal, request.jobs, wanted);
}

RequestedLog::RequestedLog(FileSystem& fs, LogRequest request)
    : fs_(&fs),
      request_(std::move(request)),
      source_(open_requested_source(fs, request_)),
      eras_(eras_of(*source_)) {
    if (request_.first_segment) {
        request_.timeline =
            named_segment(request_.last_segment.value_or(*request_.first_segment)).timeline;
    }
    log_.emplace(*source_, choose_history(*source_));
    range_ = choose_range();
    if (request_.follow_history) {
        range_.start = skip_unused_pages(*log_, range_.start);
    }
}

TimelineHistory RequestedLog::choose_history(SegmentSource& source) const {
    const std::vector<SegmentId> segments = listed_segments(source);
    TimelineId timeline = request_.timeline.value_or(segments.empty() ? request_.checkpoint_timeline
                                                                      : segments.back().timeline);
    if (!request_.timeline && request_.wal.restore_command) {
        timeline = find_latest_timeline(source, timeline);
    }
    return request_.follow_history ? TimelineHistory::read(source, timeline)
                                   : TimelineHistory(timeline);
}

SegmentId RequestedLog::named_segment(const std::string& operand) const {
    const std::string name = plain_segment_name(operand);
    const std::optional<SegmentId> id = source_->format().parse_segment_name(name);
    const std::optional<std::vector<SegmentId>> segments = source_->list();
    if (!id ||
        !(segments ? std::ranges::binary_search(*segments, *id) : source_->open(*id) != nullptr)) {
        throw NoWalError("segment {} is not in \"{}\"", name, source_->name());
    }
    return *id;
}

LogRange RequestedLog::choose_range() const {
    const LogFormat& format = log_->format();
    if (!request_.first_segment && request_.wal.restore_command) {
        const Lsn start = request_.start.value_or(request_.checkpoint.value_or(Lsn::invalid));
        if (!log_->open(format.segment_of(start)).segment) {
            throw NoWalError("the restore command delivers no segment that holds {}", start);
        }
        return {start, request_.end.value_or(Lsn::max)};
    }
    if (!request_.first_segment) {
        const std::vector<SegmentNumber> present = log_->present_segments();
        const TimelineId timeline = log_->history().newest();
        if (present.empty() ||
            (request_.follow_history && timeline > listed_segments(*source_).back().timeline &&
             log_->history().spans().size() == 1)) {
            throw NoWalError("\"{}\" has no segments of timeline {}", source_->name(), timeline);
        }
        return {request_.start.value_or(format.segment_start(present.front())),
                request_.end.value_or(Lsn::max)};
    }

    const std::string last_name = request_.last_segment.value_or(*request_.first_segment);
    const SegmentNumber first = named_segment(*request_.first_segment).number;
    const SegmentNumber last = named_segment(last_name).number;
    if (last < first) {
        throw UsageError("ENDSEG {} is before STARTSEG {}", last_name, *request_.first_segment);
    }
    const LogRange range{request_.start.value_or(format.segment_start(first)),
                         request_.end.value_or(format.segment_start(last + 1))};
    if (format.segment_of(range.start) != first) {
        throw UsageError("start WAL location {} is not inside file \"{}\"", range.start,
                         base_name(*request_.first_segment));
    }
    if (range.end < format.segment_start(last) || range.end > format.segment_start(last + 1)) {
        throw UsageError("end WAL location {} is not inside file \"{}\"", range.end, last_name);
    }
    return range;
}

std::vector<TimelineId> RequestedLog::timelines_passed_over() const {
    std::vector<TimelineId> timelines;
    if (request_.timeline) {
        return timelines;
    }
    for (const SegmentId id : listed_segments(*source_)) {
        const TimelineHistory::Span* span = log_->history().find(id.timeline);
        const bool on_history =
            span != nullptr && id.number <= log_->format().segment_of(span->end);
        if (!on_history && (timelines.empty() || timelines.back() != id.timeline)) {
            timelines.push_back(id.timeline);
        }
    }
    return timelines;
}

LogEnd RequestedLog::read_to_end(bool follow, const std::function<LogEnd()>& read_on) {
    // The files may have been listed while a server or an archiver was adding to them. So damage
    // counts only when it stays put after a new listing.
    std::optional<Lsn> damaged_at;
    while (true) {
        LogEnd end = read_on();
        const bool is_damaged =
            end.kind == LogEnd::Kind::damaged && !(follow && may_be_arriving(end));
        if (end.kind == LogEnd::Kind::stopped || (!is_damaged && !follow)) {
            return end;
        }
        if (is_damaged && damaged_at == end.position) {
            require_not_removed(end);
            return end;
        }
        damaged_at = is_damaged ? std::optional(end.position) : std::nullopt;
        const SegmentId current = log_->segment_id(log_->format().segment_of(end.last_end));
        std::shared_ptr<const Segment> held = follow ? open_if_sound(*source_, current) : nullptr;
        const int pauses = request_.wal.restore_command ? pauses_between_fetches : 1;
        for (int pause = 0; follow && pause < pauses && !interrupted(); ++pause) {
            std::this_thread::sleep_for(follow_pause);
        }
        if (interrupted()) {
            return {.last_record = end.last_record, .last_end = end.last_end};
        }
        refresh(end.last_end, current, std::move(held));
    }
}

/// Retention and recycling take the oldest segments. That is no damage to what is left.
void RequestedLog::require_not_removed(const LogEnd& end) const {
    const std::vector<SegmentNumber> present = log_->present_segments();
    if (!request_.follow_history || present.empty() || end.resumes_at == Lsn::invalid ||
        log_->format().segment_of(end.position) >= present.front()) {
        return;
    }
    const std::string oldest = log_->format().segment_name(log_->segment_id(present.front()));
    if (end.last_record == Lsn::invalid) {
        throw NoWalError("the WAL in \"{}\" does not go back to {}: its oldest segment is {}",
                         source_->name(), end.position, oldest);
    }
    throw Error(
        "reading fell behind: the WAL from {} on was removed before it was read, and the oldest "
        "segment is now {}",
        end.last_end, oldest);
}

void RequestedLog::refresh(Lsn read_up_to, SegmentId current, std::shared_ptr<const Segment> held) {
    std::unique_ptr<SegmentSource> source =
        open_wal(*fs_, request_.wal, request_.jobs, {.format = source_->format()});
    if (source->format() != source_->format()) {
        return;  // The segments that were named are the odd ones out.
    }
    source = std::make_unique<WithHeldSegment>(std::move(source), current, std::move(held));
    TimelineHistory history = choose_history(*source);
    const TimelineId reading = log_->history().timeline_at(read_up_to - 1);
    const TimelineHistory::Span* span = history.find(reading);
    if (history.newest() != log_->history().newest() &&
        (span == nullptr || span->end < read_up_to)) {
        throw Error("timeline {} has appeared, and does not continue timeline {} from {}",
                    history.newest(), reading, read_up_to);
    }
    log_.emplace(*source, std::move(history));
    source_ = std::move(source);
}

}  // namespace walkit
