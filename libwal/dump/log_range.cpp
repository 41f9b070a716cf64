#include "libwal/dump/log_range.h"

#include <algorithm>
#include <cstdlib>

#include "heapfile/io/files.h"
#include "libwal/archive/archive.h"
#include "libwal/archive/file_name.h"
#include "libwal/log/log_end.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

std::string plain_segment_name(const std::string& operand) {
    const std::optional<WalFileName> name = parse_wal_file_name(base_name(operand));
    if (!name || name->is_history) {
        throw UsageError("\"{}\" is not the name of a segment; name a folder or tar file with -p",
                         operand);
    }
    return name->plain;
}

std::vector<SegmentId> listed_segments(SegmentSource& source) {
    return source.list().value_or(std::vector<SegmentId>());
}

}  // namespace

Lsn stored_end(const Record& record, const LogFormat& format) {
    if (!is_xlog_record(record, xlog_opcode::switch_segment)) {
        return record.end_lsn - (max_align(record.total_length) - record.total_length);
    }
    const Lsn end = record.lsn + record.total_length;
    const Lsn next_page = page_start(record.lsn) + wal_page_size;
    return end > next_page ? end + format.page_header_size(next_page) : end;
}

std::unique_ptr<SegmentSource> open_requested_source(FileSystem& fs, const LogRequest& request) {
    const std::string operand = request.first_segment.value_or("");
    const std::string reference = request.first_segment ? plain_segment_name(operand) : "";
    if (request.path || operand.find('/') != std::string::npos) {
        return open_archive(fs, request.path.value_or(parent_path(operand)), request.jobs,
                            reference);
    }
    try {
        return open_archive(fs, ".", request.jobs, reference);
    } catch (const NoWalError&) {
        const char* data_directory = secure_getenv("PGDATA");
        if (data_directory == nullptr) {
            throw;
        }
        return open_archive(fs, data_directory, request.jobs, reference);
    }
}

RequestedLog::RequestedLog(FileSystem& fs, LogRequest request)
    : fs_(&fs), request_(std::move(request)), source_(open_requested_source(fs, request_)) {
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
    const TimelineId timeline =
        request_.timeline.value_or(segments.empty() ? TimelineId::first : segments.back().timeline);
    return request_.follow_history ? TimelineHistory::read(source, timeline)
                                   : TimelineHistory(timeline);
}

SegmentId RequestedLog::named_segment(const std::string& operand) const {
    const std::string name = plain_segment_name(operand);
    const std::optional<SegmentId> id = source_->format().parse_segment_name(name);
    const std::vector<SegmentId> segments = listed_segments(*source_);
    if (!id || !std::binary_search(segments.begin(), segments.end(), *id)) {
        throw NoWalError("segment {} is not in \"{}\"", name, source_->name());
    }
    return *id;
}

LogRange RequestedLog::choose_range() const {
    const LogFormat& format = log_->format();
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

void RequestedLog::refresh(Lsn read_up_to) {
    std::unique_ptr<SegmentSource> source = open_archive(*fs_, source_->name(), request_.jobs);
    if (source->format() != source_->format()) {
        return;  // The segments that were named are the odd ones out.
    }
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
