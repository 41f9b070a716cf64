#include "libwal/history/commit_times.h"

#include <algorithm>

#include "heapfile/base/cursor.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/standby/running_xids.h"
#include "libwal/rmgr/transaction/transaction_records.h"

namespace walkit {
namespace {

/// A backend takes the time before it logs its commit, so the log has them slightly out of order.
constexpr std::int64_t commit_disorder_microseconds = 10'000'000;

/// The first time in these segments. Damage only hides what lies behind it in its own segment.
std::optional<Timestamp> first_time_in(const Log& log, std::span<const SegmentNumber> segments) {
    WorkerPool alone(1);
    std::optional<Timestamp> time;
    for (const SegmentNumber number : segments) {
        const ScanRange segment{log.format().segment_start(number),
                                log.format().segment_start(number + 1)};
        for_each_record(log, segment, alone, [&](const Record& record) {
            time = completion_time(record);
            return !time;
        });
        if (time) {
            break;
        }
    }
    return time;
}

/// A place in the range before which all times are earlier than `time`.
Lsn place_before(const Log& log, LogRange range, Timestamp time) {
    const LogFormat& format = log.format();
    std::vector<SegmentNumber> all = log.present_segments();
    std::erase_if(all, [&](SegmentNumber number) {
        return format.segment_start(number) <= range.start ||
               format.segment_start(number) >= range.end;
    });
    Lsn place = range.start;
    for (std::span<const SegmentNumber> segments = all; !segments.empty();) {
        const std::size_t middle = segments.size() / 2;
        const std::optional<Timestamp> found = first_time_in(log, segments.subspan(middle));
        if (found && raw(*found) < raw(time) - commit_disorder_microseconds) {
            place = format.segment_start(segments[middle]);
            segments = segments.subspan(middle + 1);
        } else {
            segments = segments.first(middle);
        }
    }
    return place;
}

/// Where the record after the last time before `since` starts.
Lsn find_since(const Log& log, LogRange range, Timestamp since, WorkerPool& pool) {
    Lsn after_previous = range.start;
    bool is_past_damage = false;
    bool has_found = false;
    for (Lsn from = place_before(log, range, since); from != Lsn::invalid && from < range.end;) {
        const LogEnd end = for_each_record(log, {from, range.end}, pool, [&](const Record& record) {
            const std::optional<Timestamp> time = completion_time(record);
            has_found = time && *time >= since;
            if (time && !has_found) {
                after_previous = log.format().record_start(record.end_lsn);
                is_past_damage = false;
            }
            return !has_found;
        });
        is_past_damage = is_past_damage || end.kind == LogEnd::Kind::damaged;
        if (!has_found && !is_past_damage && end.last_record != Lsn::invalid) {
            return log.format().record_start(end.last_end);
        }
        from = end.resumes_at;
    }
    return after_previous;
}

/// Where the record after the last time up to `until` starts, if a later time follows.
Lsn find_until(const Log& log, LogRange range, Timestamp until, WorkerPool& pool) {
    Lsn after_previous = range.start;
    Lsn found = range.end;
    for_each_record(log, {place_before(log, range, until), range.end}, pool,
                    [&](const Record& record) {
                        const std::optional<Timestamp> time = completion_time(record);
                        if (time && *time > until) {
                            found = std::min(after_previous, range.end);
                            return false;
                        }
                        if (time) {
                            after_previous = log.format().record_start(record.end_lsn);
                        }
                        return true;
                    });
    return found;
}

}  // namespace

std::optional<Timestamp> completion_time(const Record& record) {
    return ends_transaction(record) ? std::optional(Cursor(record.main_data).read<Timestamp>())
                                    : std::nullopt;
}

std::optional<Timestamp> commit_time(const Record& record) {
    const std::uint8_t opcode = record.info & transaction_opcode::mask;
    return opcode == transaction_opcode::commit || opcode == transaction_opcode::commit_prepared
               ? completion_time(record)
               : std::nullopt;
}

LogRange narrow_to_window(const Log& log, LogRange range, TimeWindow window, WorkerPool& pool) {
    if (window.since) {
        range.start = find_since(log, range, *window.since, pool);
    }
    if (window.until && range.start < range.end) {
        range.end = find_until(log, range, *window.until, pool);
    }
    return range;
}

/// Goes back a segment at a time: first to a list of the running transactions, and then to one
/// from before the oldest of those began.
ReadingStart start_of_open_transactions(const Log& log, Lsn earliest, Lsn position,
                                        WorkerPool& pool) {
    std::optional<Xid> oldest;
    for (Lsn stop = position; stop > earliest;) {
        const Lsn from =
            std::max(earliest, log.format().segment_start(log.format().segment_of(stop - 1)));
        std::vector<std::pair<Lsn, RunningXids>> lists;
        const LogEnd end = for_each_record(log, {from, stop}, pool, [&](const Record& record) {
            if (const std::optional<RunningXids> running = running_xids(record)) {
                lists.emplace_back(record.lsn, *running);
            }
            return true;
        });
        if (end.kind == LogEnd::Kind::damaged && end.position < stop) {
            const bool resumes = end.resumes_at != Lsn::invalid && end.resumes_at < stop;
            return {resumes ? end.resumes_at : stop, true};
        }
        for (auto list = lists.rbegin(); list != lists.rend(); ++list) {
            oldest = oldest.value_or(list->second.oldest);
            if (!precedes(*oldest, list->second.next)) {
                return {list->first};
            }
        }
        stop = from;
    }
    return {earliest};
}

}  // namespace walkit
