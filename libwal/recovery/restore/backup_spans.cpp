#include "libwal/recovery/restore/backup_spans.h"

#include <algorithm>

#include "heapfile/base/timestamp.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/transaction/transaction_records.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

class SpanFinder {
public:
    SpanFinder(FileSystem& fs, const RecoveryOptions& options)
        : logs_(fs, options), pool_(options.jobs) {}

    BackupSpan find(const BackupInfo& backup) {
        BackupSpan span{backup};
        try {
            if (backup.problem.empty()) {
                logs_.find_start(span.backup);
                measure(span);
            }
        } catch (const DataError& error) {
            span = {span.backup};
            span.backup.problem = error.what();
        }
        return span;
    }

private:
    struct SegmentTail {
        Lsn end{};
        std::optional<Timestamp> last_commit_time;
    };
    using Present = std::map<SegmentNumber, const Log*>;

    /// A backup that the target timeline has left behind still has its own.
    Log log_of(SegmentSource& source, const BackupInfo& backup) const {
        Log log = logs_.follow(source, backup);
        return lies_on_history(backup, log.history())
                   ? log
                   : Log(source, TimelineHistory::read(source, backup.timeline));
    }

    static void add_segments(const Log& log, Present& present) {
        for (const SegmentNumber number : log.present_segments()) {
            present.emplace(number, &log);
        }
    }

    static SegmentNumber first_missing(const Present& present, SegmentNumber number) {
        while (present.contains(number)) {
            ++number;
        }
        return number;
    }

    void measure(BackupSpan& span) {
        BackupInfo& backup = span.backup;
        Present present;
        std::optional<Log> archive;
        std::optional<Log> own;
        const auto lacks_wal = [&](const Log& log) {
            const LogFormat& format = log.format();
            return format.segment_start(first_missing(present, format.segment_of(backup.start))) <
                   std::max(backup.end, backup.start + 1);
        };
        const std::shared_ptr<SegmentSource> archived = logs_.archive(backup);
        if (archived && backup.system_id.value_or(archived->format().system_id) ==
                            archived->format().system_id) {
            add_segments(archive.emplace(log_of(*archived, backup)), present);
        }
        const std::shared_ptr<SegmentSource> stored =
            !archive || lacks_wal(*archive) ? logs_.own_wal(backup) : nullptr;
        if (stored) {
            add_segments(own.emplace(log_of(*stored, backup)), present);
        }
        if (!archive && !own) {
            backup.problem = "there is no WAL for it; name the archive with -p";
            backup.is_damaged = false;
            return;
        }
        const Log& log = own ? *own : *archive;
        const SegmentNumber first = log.format().segment_of(backup.start);
        const SegmentNumber missing = first_missing(present, first);
        const Log& widest = archive ? *archive : *own;
        const std::string missing_name = widest.segment_name(log.format().segment_start(missing));
        if (lacks_wal(log)) {
            throw DataError("it needs WAL segment {}, which is missing", missing_name);
        }
        if (present.upper_bound(missing) != present.end()) {
            span.gap = missing_name;
        }
        if (backup.end == Lsn::invalid) {
            backup.end = find_backup_end(log, backup, pool_);
        }
        span.from = backup.end_time ? backup.end_time : time_of_consistency(log, backup);
        for (SegmentNumber number = missing; number > first && !span.last_commit_time; --number) {
            const Log& holder = *present.at(number - 1);
            const SegmentTail tail = read_tail(holder, number - 1, backup.start);
            if (span.last_lsn == Lsn::invalid && tail.end != Lsn::invalid) {
                span.last_lsn = tail.end;
                span.last_timeline = holder.history().timeline_at(tail.end - 1);
            }
            span.last_commit_time = tail.last_commit_time;
        }
        if (span.last_lsn < backup.end) {
            throw DataError("it needs WAL up to {}, but that ends at {}", backup.end,
                            span.last_lsn);
        }
    }

    /// The last commit while it was taken, or the second after its checkpoint began.
    std::optional<Timestamp> time_of_consistency(const Log& log, const BackupInfo& backup) {
        std::optional<Timestamp> commit;
        std::optional<Timestamp> checkpoint;
        if (backup.end == Lsn::invalid) {
            return std::nullopt;
        }
        const auto visit = [&](const Record& record) {
            if (ends_transaction(record)) {
                commit = std::max(commit, std::optional(TransactionEnd::decode(record).time));
            } else if (!checkpoint && is_checkpoint(record)) {
                checkpoint =
                    from_unix_seconds(CheckpointRecord::decode(record).content.unix_time + 1);
            }
            return true;
        };
        const LogEnd end = for_each_record(
            log, {backup.start, std::max(backup.end, backup.start + 1), true}, pool_, visit);
        if (end.kind == LogEnd::Kind::damaged) {
            throw damage_error(end);
        }
        return commit ? commit : checkpoint;
    }

    /// Most backups share their last segments, so what they hold is remembered.
    SegmentTail read_tail(const Log& log, SegmentNumber number, Lsn start) {
        const Lsn from = std::max(start, log.format().segment_start(number));
        const auto key = std::tuple(log.source().name(), log.history().newest(), from);
        if (const auto known = tails_.find(key); known != tails_.end()) {
            return known->second;
        }
        SegmentTail tail;
        for_each_record(log, {from, log.format().segment_start(number + 1)}, pool_,
                        [&](const Record& record) {
                            tail.end = record.end_lsn;
                            if (ends_transaction(record)) {
                                tail.last_commit_time = TransactionEnd::decode(record).time;
                            }
                            return true;
                        });
        return tails_[key] = tail;
    }

    BackupLogs logs_;
    WorkerPool pool_;
    std::map<std::tuple<std::string, TimelineId, Lsn>, SegmentTail> tails_;
};

}  // namespace

std::vector<BackupSpan> find_backup_spans(FileSystem& fs, std::span<const BackupInfo> backups,
                                          const RecoveryOptions& options) {
    SpanFinder finder(fs, options);
    std::vector<BackupSpan> spans;
    spans.reserve(backups.size());
    for (const BackupInfo& backup : backups) {
        spans.push_back(finder.find(backup));
    }
    return spans;
}

}  // namespace walkit
