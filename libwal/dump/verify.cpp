#include "libwal/dump/verify.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "libwal/archive/archive.h"
#include "libwal/history/commit_times.h"
#include "libwal/log/page_run.h"
#include "libwal/log/scan.h"

namespace walkit {
namespace {

std::string_view fault_kind(Obstacle obstacle) {
    switch (obstacle) {
        case Obstacle::short_segment:
            return "short_file";
        case Obstacle::foreign_segment:
            return "foreign_segment";
        case Obstacle::unreadable_segment:
            return "unreadable_file";
        case Obstacle::bad_page:
            return "bad_page";
        case Obstacle::bad_crc:
            return "bad_crc";
        case Obstacle::bad_record:
            return "bad_record";
        case Obstacle::none:
        case Obstacle::unwritten:
        case Obstacle::missing_segment:
            break;
    }
    return "gap";
}

/// Reads the part of a history that its ancestors' checks have not covered.
class TimelineCheck {
public:
    TimelineCheck(const Log& log, WorkerPool& pool, const VerifyHandlers& handlers)
        : log_(&log),
          format_(log.format()),
          pool_(&pool),
          handlers_(&handlers),
          timeline_(log.history().newest()),
          present_(log.present_segments()) {}

    /// Records before `own_from` have been counted already. Returns the end of the last record.
    Lsn run(Lsn own_from) {
        if (present_.empty()) {
            return Lsn::invalid;
        }
        own_from_ = own_from;
        // Recovery takes the start of the switch's segment from this timeline's file, so read
        // through that too, from the segment before.
        const auto own =
            std::lower_bound(present_.begin(), present_.end(), format_.segment_of(own_from));
        uninspected_ = own == present_.begin() ? *own : *std::prev(own);
        for (Lsn start = format_.segment_start(uninspected_); start != Lsn::invalid;) {
            const LogEnd end = scan_log(*log_, {start}, *pool_,
                                        {.consume = [this](auto records, std::size_t /*worker*/) {
                                            add(records);
                                            return true;
                                        }});
            if (range_.records > 0) {
                handlers_->on_range(std::exchange(range_, {}));
            }
            report_end(end);
            start = end.resumes_at;
        }
        return last_end_;
    }

private:
    void add(std::span<const Record> records) {
        // Now, while the source still holds them, is the cheap time to look at the files.
        inspect_through(format_.segment_of(records.back().end_lsn - 1), Expectation::none);
        last_end_ = records.back().end_lsn;
        for (const Record& record : records) {
            if (record.lsn < own_from_) {
                continue;
            }
            if (range_.records++ == 0) {
                range_.timeline = timeline_;
                range_.start = record.lsn;
            }
            range_.end = record.end_lsn;
            if (const std::optional<Timestamp> time = commit_time(record)) {
                range_.first_commit = range_.first_commit.value_or(*time);
                range_.last_commit = time;
            }
        }
    }

    void report_end(const LogEnd& end) {
        const SegmentNumber number = format_.segment_of(end.position);
        const bool resumes = end.resumes_at != Lsn::invalid;
        if (end.obstacle == Obstacle::bad_crc) {
            report_bad_crc(end);
        } else if (end.kind == LogEnd::Kind::damaged && concerns_content(end.obstacle)) {
            report(fault_kind(end.obstacle), end.position, end.cause);
        }
        if (end.obstacle == Obstacle::missing_segment && resumes) {
            report_gap(end.position);
        } else {
            inspect_through(number, Expectation::none);
        }
        if (resumes) {
            inspect_through(format_.segment_of(end.resumes_at) - 1, Expectation::in_use);
        } else {
            inspect_through(present_.back(), Expectation::none);
        }
    }

    /// The other obstacles concern whole files, which inspect reports.
    static bool concerns_content(Obstacle obstacle) {
        return obstacle == Obstacle::unwritten || obstacle == Obstacle::bad_page ||
               obstacle == Obstacle::bad_record;
    }

    /// The wrong byte may be in any segment that the record reaches.
    void report_bad_crc(const LogEnd& end) {
        page_.load(*log_, page_start(end.position), end.position + 1);
        Lsn last = end.position;
        if (last < page_.end()) {
            std::uint64_t rest = load<std::uint32_t>(page_.content(last)) - 1;
            for (Lsn page = page_start(last) + wal_page_size; last + rest >= page;
                 page = page + wal_page_size) {
                rest -= page - last;
                last = format_.record_start(page);
            }
        }
        std::string cause = end.cause;
        if (format_.segment_of(last) != format_.segment_of(end.position)) {
            cause += ", which runs on to segment " + log_->segment_name(last);
        }
        report(fault_kind(end.obstacle), end.position, std::move(cause));
    }

    void report_gap(Lsn from) {
        const SegmentNumber first = format_.segment_of(from);
        const auto next = std::upper_bound(present_.begin(), present_.end(), first);
        const SegmentNumber last = next != present_.end() ? *next - 1 : first;
        report("gap", from,
               first == last ? "the segment is missing"
                             : fmt::format("{} segments are missing, up to {}", last - first + 1,
                                           format_.segment_name(log_->segment_id(last))));
        uninspected_ = std::max(uninspected_, last + 1);
    }

    /// Past the end of the log, files may be missing, empty or left from an earlier life.
    enum class Expectation : std::uint8_t { none, in_use };

    void inspect_through(SegmentNumber last, Expectation expectation) {
        while (uninspected_ <= last) {
            const auto next = std::lower_bound(present_.begin(), present_.end(), uninspected_);
            if (next != present_.end() && *next == uninspected_) {
                inspect(uninspected_++, expectation);
            } else if (expectation == Expectation::in_use) {
                report_gap(format_.segment_start(uninspected_));
            } else {
                uninspected_ = next != present_.end() ? *next : last + 1;
            }
        }
    }

    void inspect(SegmentNumber number, Expectation expectation) {
        const Lsn start = format_.segment_start(number);
        SegmentPointer segment;
        try {
            segment = log_->open(number).segment;
        } catch (const DataError& error) {
            const bool conflict = dynamic_cast<const ConflictError*>(&error) != nullptr;
            report(conflict ? "conflicting_duplicate" : "unreadable_file", start, error.what());
            return;
        }
        if (!segment) {
            return;  // A running server has recycled it.
        }
        page_.load(*log_, start, start + wal_page_size);
        const std::optional<Stoppage>& stoppage = page_.stoppage();
        const std::uint32_t size = stored_size(*segment);
        if (stoppage && stoppage->obstacle == Obstacle::foreign_segment) {
            report(fault_kind(stoppage->obstacle), start, stoppage->cause);
        } else if (size > format_.segment_size) {
            report("long_file", start,
                   fmt::format("\"{}\" holds more than the {} bytes of a segment", segment->path(),
                               format_.segment_size));
        } else if (size < format_.segment_size && !segment->is_partial()) {
            report("short_file", start + size,
                   fmt::format("\"{}\" has {} bytes of {}", segment->path(), size,
                               format_.segment_size));
        } else if (stoppage && (expectation == Expectation::in_use ||
                                stoppage->obstacle == Obstacle::bad_page)) {
            report(fault_kind(stoppage->obstacle), start, stoppage->cause);
        }
    }

    /// At most one more than a segment should have.
    std::uint32_t stored_size(const Segment& segment) const {
        Byte byte = 0;
        const MutableBytes piece(&byte, 1);
        const auto has_byte = [&](std::uint32_t at) {
            return segment.read_pieces(at, {&piece, 1}) > 0;
        };
        std::uint32_t low = 0;
        std::uint32_t high = format_.segment_size + 1;
        while (low < high) {
            const std::uint32_t middle = low + (high - low) / 2;
            if (has_byte(middle)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    void report(std::string_view kind, Lsn position, std::string cause) const {
        const SegmentId id = log_->segment_id(format_.segment_of(position));
        handlers_->on_fault(
            {kind, id.timeline, format_.segment_name(id), position, std::move(cause)});
    }

    using SegmentPointer = std::shared_ptr<const Segment>;

    const Log* log_;
    LogFormat format_;
    WorkerPool* pool_;
    const VerifyHandlers* handlers_;
    TimelineId timeline_;
    std::vector<SegmentNumber> present_;
    Lsn own_from_{};
    Lsn last_end_{};
    SegmentNumber uninspected_ = 0;
    WholeRange range_;
    WalPageRun page_;
};

TimelineHistory checked_history(SegmentSource& source, TimelineId timeline, bool is_oldest,
                                const VerifyHandlers& handlers) {
    const auto report = [&](std::string_view kind, std::string cause) {
        handlers.on_fault({kind, timeline, history_file_name(timeline), {}, std::move(cause)});
    };
    try {
        TimelineHistory history = TimelineHistory::read(source, timeline);
        if (history.spans().size() == 1 && !is_oldest) {
            report("missing_history", "without it no recovery can switch to this timeline");
        }
        return history;
    } catch (const DataError& error) {
        report("bad_history", error.what());
    }
    return TimelineHistory(timeline);
}

}  // namespace

void verify_archive(SegmentSource& source, WorkerPool& pool, const VerifyHandlers& handlers) {
    // Timelines overlap where one branches off, and a fault there is met on both.
    std::set<std::pair<std::string, Lsn>> reported;
    const VerifyHandlers once{handlers.on_range, [&](const ArchiveFault& fault) {
                                  if (reported.emplace(fault.file, fault.position).second) {
                                      handlers.on_fault(fault);
                                  }
                              }};
    std::map<TimelineId, Lsn> read_up_to;
    for (const SegmentId id : source.list().value_or(std::vector<SegmentId>())) {
        if (read_up_to.contains(id.timeline)) {
            continue;
        }
        const Log log(source, checked_history(source, id.timeline, read_up_to.empty(), once));
        Lsn own_from = Lsn::invalid;
        for (const TimelineHistory::Span& span : log.history().spans()) {
            if (const auto ancestor = read_up_to.find(span.timeline);
                ancestor != read_up_to.end()) {
                own_from = std::max(own_from, std::min(ancestor->second, span.end));
            }
        }
        read_up_to[id.timeline] = TimelineCheck(log, pool, once).run(own_from);
    }
}

}  // namespace walkit
