#include "libwal/history/commit_times.h"

#include "heapfile/base/cursor.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/transaction/transaction_records.h"

namespace walkit {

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
    if (!window.since && !window.until) {
        return range;
    }
    const auto past_header = [&](Lsn end) { return log.format().record_start(end); };
    LogRange narrowed = range;
    Lsn after_previous = range.start;
    bool started = !window.since;
    const LogEnd end =
        for_each_record(log, {range.start, range.end}, pool, [&](const Record& record) {
            const std::optional<Timestamp> time = completion_time(record);
            if (!time) {
                return true;
            }
            if (!started && *time >= *window.since) {
                narrowed.start = after_previous;
                started = true;
            }
            if (window.until && *time > *window.until) {
                narrowed.end = std::min(after_previous, range.end);
                return false;
            }
            after_previous = past_header(record.end_lsn);
            return !started || window.until.has_value();
        });
    if (!started) {
        narrowed.start = end.last_record == Lsn::invalid ? range.start : past_header(end.last_end);
    }
    return narrowed;
}

}  // namespace walkit
