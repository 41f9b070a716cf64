#include "libwal/dump/timeline_check.h"

#include <algorithm>
#include <utility>

#include "libwal/dump/record_audit.h"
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

class TimelineReader final : public TimelineCheck {
public:
    TimelineReader(Log log, WorkerPool& pool, const VerifyHandlers& handlers)
        : log_(std::move(log)),
          format_(log_.format()),
          pool_(&pool),
          handlers_(&handlers),
          timeline_(log_.history().newest()),
          is_listed_(log_.source().list().has_value()),
          present_(log_.present_segments()),
          audits_(pool.size()) {}

    const TimelineHistory& history() const override { return log_.history(); }
    std::span<const SegmentNumber> present() const override { return present_; }
    Lsn last_end() const override { return last_end_; }
    const LogEnd& ending() const override { return ending_; }

    void run(VerifiedPart part, Lsn own_from) override {
        part_ = part.range;
        own_from_ = std::max(own_from, part_.start);
        last_end_ = Lsn::invalid;
        ending_ = {.kind = LogEnd::Kind::clean};
        if ((is_listed_ && present_.empty()) || part_.start >= part_.end) {
            return;
        }
        // A switch in the part's last segment changes the file from which the part is read.
        const Lsn begin = format_.segment_start(format_.segment_of(history().spans().back().begin));
        if (is_listed_ &&
            (begin >= part_.end ||
             (part.adjoins && present_.back() + 1 < format_.segment_of(part_.start)))) {
            return;
        }
        Lsn start = first_position(part, own_from);
        uninspected_ = format_.segment_of(start);
        const ScanHandlers scan{[this](std::span<const Record> records, std::size_t worker) {
                                    audits_[worker].examine(records, log_);
                                },
                                [this](std::span<const Record> records, std::size_t worker) {
                                    add(records, audits_[worker].flaws());
                                    return true;
                                }};
        for (; start != Lsn::invalid && start < part_.end; start = ending_.resumes_at) {
            ending_ = scan_log(log_, {start, part_.end}, *pool_, scan);
            close_range();
            report_end(ending_);
        }
    }

private:
    /// Recovery takes the start of the switch's segment from this timeline's file, so reading goes
    /// through that too, from the segment before.
    Lsn first_position(VerifiedPart part, Lsn own_from) const {
        if (!is_listed_ || (!part.adjoins && part_.start > own_from)) {
            return skip_unused_pages(log_, part_.start);
        }
        auto first = std::ranges::lower_bound(present_, format_.segment_of(own_from_));
        WorkerPool alone(1);
        for (bool has_record = false; !has_record && first != present_.begin();) {
            --first;
            for_each_record(log_,
                            {format_.segment_start(*first), format_.segment_start(*first + 1)},
                            alone, [&](const Record& /*record*/) {
                                has_record = true;
                                return false;
                            });
        }
        const Lsn start = format_.segment_start(*first);
        return part.adjoins ? start : std::max(start, skip_unused_pages(log_, part_.start));
    }

    void add(std::span<const Record> records, std::span<const RecordFlaw> flaws) {
        const SegmentNumber last = format_.segment_of(records.back().end_lsn - 1);
        for (SegmentNumber number = format_.segment_of(records.front().lsn); number <= last;
             ++number) {
            note_present(number);
        }
        // Now, while the source still holds them, is the cheap time to look at the files.
        inspect_through(last, Expectation::none);
        last_end_ = records.back().end_lsn;
        for (const Record& record : records) {
            bool is_malformed = false;
            for (; !flaws.empty() && flaws.front().record == record.lsn; flaws = flaws.subspan(1)) {
                is_malformed = flaws.front().kind == RecordFlaw::Kind::malformed;
                report_flaw(flaws.front());
            }
            if (record.lsn < own_from_ || is_malformed) {
                continue;
            }
            if (range_.records++ == 0) {
                range_.timeline = timeline_;
                range_.start = record.lsn;
            }
            range_.end = record.end_lsn;
            range_.extension_records += record.rmgr >= RmgrId::first_custom ? 1 : 0;
            if (const std::optional<Timestamp> time = commit_time(record)) {
                range_.first_commit = range_.first_commit.value_or(*time);
                range_.last_commit = time;
            }
        }
    }

    /// What a source that cannot list has, is learnt by reading.
    void note_present(SegmentNumber number) {
        if (!is_listed_ && (present_.empty() || present_.back() < number)) {
            present_.push_back(number);
        }
    }

    void close_range() {
        if (range_.records > 0) {
            range_.first_segment = name_of_file_at(range_.start);
            range_.last_segment = name_of_file_at(range_.end - 1);
            handlers_->on_range(std::exchange(range_, {}));
        }
    }

    /// An ancestor's file may have stood in for one that is missing.
    std::string name_of_file_at(Lsn lsn) const {
        const SegmentId own = log_.segment_id(format_.segment_of(lsn));
        const SegmentId ancestors{history().timeline_at(lsn), own.number};
        return format_.segment_name(own == ancestors || log_.source().open(own) ? own : ancestors);
    }

    /// No replay gets past the record, so the range ends there.
    void report_flaw(const RecordFlaw& flaw) {
        close_range();
        if (flaw.kind != RecordFlaw::Kind::wrong_timeline) {
            report(flaw.kind == RecordFlaw::Kind::malformed ? "bad_record" : "minimal_wal_level",
                   flaw.record, flaw.cause);
        } else if (flaw.record >= part_.start && history().spans().size() == 1) {
            report("bad_record", flaw.record, flaw.cause);
        } else if (flaw.record >= part_.start) {
            handlers_->on_fault(
                {"bad_history", timeline_, history_file_name(timeline_), flaw.record, flaw.cause});
        }
    }

    void report_end(const LogEnd& end) {
        const SegmentNumber number = format_.segment_of(end.position);
        const bool resumes = end.resumes_at != Lsn::invalid;
        if (end.obstacle != Obstacle::none && end.obstacle != Obstacle::missing_segment) {
            note_present(number);
        }
        if (resumes) {
            note_present(format_.segment_of(end.resumes_at));
        }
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
        } else if (!present_.empty()) {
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
        page_.load(log_, page_start(end.position), end.position + 1);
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
            cause += ", which runs on to segment " + log_.segment_name(last);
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
                                           format_.segment_name(log_.segment_id(last))));
        uninspected_ = std::max(uninspected_, last + 1);
    }

    /// Past the end of the log, files may be missing, empty or left from an earlier life.
    enum class Expectation : std::uint8_t { none, in_use };

    void inspect_through(SegmentNumber last, Expectation expectation) {
        last = std::min(last, format_.segment_of(part_.end - 1));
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
            segment = log_.open(number).segment;
        } catch (const DataError& error) {
            const bool conflict = dynamic_cast<const ConflictError*>(&error) != nullptr;
            report(conflict ? "conflicting_duplicate" : "unreadable_file", start, error.what());
            return;
        }
        if (!segment) {
            return;  // A running server has recycled it.
        }
        page_.load(log_, start, start + wal_page_size);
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
        // A fault of the file or the page in which the part begins is the part's too.
        if (format_.segment_of(position) < format_.segment_of(part_.start) ||
            position >= part_.end) {
            return;
        }
        const SegmentId id = log_.segment_id(format_.segment_of(position));
        handlers_->on_fault(
            {kind, id.timeline, format_.segment_name(id), position, std::move(cause)});
    }

    using SegmentPointer = std::shared_ptr<const Segment>;

    Log log_;
    LogFormat format_;
    WorkerPool* pool_;
    const VerifyHandlers* handlers_;
    TimelineId timeline_;
    bool is_listed_;
    std::vector<SegmentNumber> present_;
    PerWorker<RecordAudit> audits_;
    LogRange part_;
    LogEnd ending_;
    Lsn own_from_{};
    Lsn last_end_{};
    SegmentNumber uninspected_ = 0;
    WholeRange range_;
    WalPageRun page_;
};

}  // namespace

std::unique_ptr<TimelineCheck> make_timeline_check(Log log, WorkerPool& pool,
                                                   const VerifyHandlers& handlers) {
    return std::make_unique<TimelineReader>(std::move(log), pool, handlers);
}

}  // namespace walkit
