#include "libwal/recovery/restore/choose_backup.h"

#include <algorithm>

#include "heapfile/base/timestamp.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/transaction/transaction_records.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

class BackupChooser {
public:
    BackupChooser(FileSystem& fs, const FoundBackups& found, const RecoveryOptions& options)
        : found_(found),
          options_(options),
          target_(options.target),
          logs_(fs, options),
          pool_(options.jobs) {}

    BackupInfo choose(bool settles_for_oldest) {
        std::optional<BackupInfo> doubtful;
        for (auto next = found_.backups.rbegin(); next != found_.backups.rend(); ++next) {
            BackupInfo backup = *next;
            const Fit fit = judge(backup);
            if (fit == Fit::sure) {
                require_usable(backup, found_);
                return backup;
            }
            if (fit == Fit::doubtful || (settles_for_oldest && oldest_ == backup.name)) {
                doubtful = std::move(backup);
            }
        }
        if (!doubtful) {
            refuse();
        }
        require_usable(*doubtful, found_);
        return *doubtful;
    }

private:
    /// A doubtful one is taken only if no older one is sure. Recovery then has the last word.
    enum class Fit : std::uint8_t { unfit, doubtful, sure };
    using Kind = RecoveryTarget::Kind;

    Fit pass_over(const BackupInfo& backup, std::string_view why) const {
        options_.warn(fmt::format("backup {} is passed over: {}", backup.name, why));
        return Fit::unfit;
    }

    Fit judge(BackupInfo& backup) {
        if (backup.is_unfinished) {
            return pass_over(backup, backup.problem);
        }
        if (target_.kind == Kind::time && backup.start_time && *backup.start_time > target_.time) {
            oldest_ = backup.name;
            return Fit::unfit;
        }
        if (backup.start == Lsn::invalid) {
            require_usable(backup, found_);
            logs_.find_start(backup);
        }
        const bool is_alone = found_.backups.size() == 1;
        if (is_alone && target_.kind != Kind::time) {
            return Fit::sure;
        }
        std::shared_ptr<SegmentSource> source = logs_.archive(backup);
        if (!source) {
            require_one_cluster();
        } else if (!is_alone && backup.system_id &&
                   *backup.system_id != source->format().system_id) {
            return pass_over(backup, "it is of another cluster than the WAL");
        } else if (const Log log = logs_.follow(*source, backup);
                   !is_alone && !lies_on_history(backup, log.history())) {
            return pass_over(backup,
                             fmt::format("timeline {} does not go on from it; --target-timeline {} "
                                         "would",
                                         log.history().newest(), backup.timeline));
        }
        oldest_ = backup.name;
        if (target_.kind == Kind::time && backup.end_time && *backup.end_time <= target_.time) {
            return Fit::sure;
        }
        if (target_.kind != Kind::lsn && target_.kind != Kind::time && target_.kind != Kind::xid &&
            target_.kind != Kind::name) {
            return Fit::sure;
        }
        if (target_.kind == Kind::lsn && backup.end != Lsn::invalid) {
            return fit_at(backup, target_.lsn);
        }
        source = source ? source : logs_.own_wal(backup);
        return source ? judge_by_wal(backup, logs_.follow(*source, backup)) : Fit::doubtful;
    }

    Fit judge_by_wal(BackupInfo& backup, const Log& log) {
        if (target_.kind == Kind::lsn && target_.lsn <= backup.start) {
            return Fit::unfit;
        }
        if (backup.end == Lsn::invalid) {
            backup.end = find_backup_end(log, backup, pool_);
        }
        if (target_.kind == Kind::time) {
            return fit_by_time(backup, log);
        }
        if (target_.kind == Kind::lsn) {
            return fit_at(backup, target_.lsn);
        }
        if (!stop_) {
            search_for_target(backup, log);
        }
        return stop_ ? fit_at(backup, *stop_) : Fit::unfit;
    }

    static Fit fit_at(const BackupInfo& backup, Lsn stop) {
        if (stop <= backup.start) {
            return Fit::unfit;
        }
        return backup.end != Lsn::invalid && backup.end <= stop ? Fit::sure : Fit::doubtful;
    }

    /// No transaction may end after the target until the backup has ended. Those before its start
    /// are out of sight, but one in time after the start, or an early checkpoint, vouches for them.
    Fit fit_by_time(const BackupInfo& backup, const Log& log) {
        constexpr std::int64_t second = 1'000'000;
        bool is_too_late = false;
        bool is_vouched_for = false;
        Lsn reached{};
        std::optional<Timestamp> checkpoint;
        for_each_record(log, {backup.start, Lsn::max, true}, pool_, [&](const Record& record) {
            if (target_.judge(record) != RecoveryTarget::Verdict::go_on) {
                is_too_late = record.lsn < backup.end;
                return false;
            }
            if (!checkpoint && is_checkpoint(record)) {
                checkpoint = from_unix_seconds(CheckpointRecord::decode(record).content.unix_time);
            }
            is_vouched_for = is_vouched_for || ends_transaction(record) ||
                             (checkpoint && raw(*checkpoint) + second <= raw(target_.time));
            reached = record.end_lsn;
            return reached < backup.end || !is_vouched_for;
        });
        if (is_too_late || (!is_vouched_for && checkpoint && *checkpoint > target_.time)) {
            return Fit::unfit;
        }
        return is_vouched_for && backup.end != Lsn::invalid && reached >= backup.end
                   ? Fit::sure
                   : Fit::doubtful;
    }

    /// Reads from the backup's start up to where the search for a newer one began.
    void search_for_target(const BackupInfo& backup, const Log& log) {
        const auto visit = [&](const Record& record) {
            const RecoveryTarget::Verdict verdict = target_.judge(record);
            if (verdict != RecoveryTarget::Verdict::go_on) {
                stop_ =
                    verdict == RecoveryTarget::Verdict::stop_after ? record.end_lsn : record.lsn;
                return false;
            }
            if (target_.kind != Kind::xid || !is_checkpoint(record)) {
                return true;
            }
            // Whatever precedes the oldest running transaction has ended by now.
            const Xid oldest = CheckpointRecord::decode(record).content.oldest_active_xid;
            return !is_normal(oldest) || !precedes(target_.xid, oldest);
        };
        const LogEnd end = for_each_record(log, {backup.start, searched_from_, true}, pool_, visit);
        if (end.kind == LogEnd::Kind::damaged && !damage_) {
            damage_ = end;
        }
        if (end.last_record != Lsn::invalid) {
            searched_from_ = backup.start;
        }
    }

    /// With no WAL to say which is meant, their LSNs cannot be compared.
    void require_one_cluster() const {
        const BackupInfo* first = nullptr;
        for (const BackupInfo& backup : found_.backups) {
            if (first != nullptr && backup.system_id && backup.system_id != first->system_id) {
                throw Error(
                    "the backups {} and {} are of different clusters; name one with --backup",
                    first->name, backup.name);
            }
            first = backup.system_id ? &backup : first;
        }
    }

    [[noreturn]] void refuse() const {
        const std::string& path = options_.data_directory;
        if (oldest_.empty()) {
            throw Error(R"(none of the backups in "{}" can be used; walreplay --list shows them)",
                        path);
        }
        if (stop_ || target_.kind == Kind::lsn || target_.kind == Kind::time) {
            throw Error(R"(cannot stop {}: no backup in "{}" is consistent by then, not even the )"
                        "oldest, {}; walreplay --list shows how far back each reaches",
                        target_.describe(), path, oldest_);
        }
        if (damage_) {
            throw damage_error(*damage_);
        }
        throw Error(
            R"(the WAL does not reach the target ({}) after any backup in "{}", of which the )"
            "oldest is {}",
            target_.describe(), path, oldest_);
    }

    const FoundBackups& found_;
    const RecoveryOptions& options_;
    const RecoveryTarget& target_;
    BackupLogs logs_;
    WorkerPool pool_;
    std::string oldest_;
    std::optional<Lsn> stop_;  ///< Where replay will end, once the search has found that.
    Lsn searched_from_ = Lsn::max;
    std::optional<LogEnd> damage_;
};

}  // namespace

void require_usable(const BackupInfo& backup, const FoundBackups& found) {
    if (backup.problem.empty()) {
        return;
    }
    const std::string message =
        fmt::format("backup {} cannot be used: {}{}", backup.name, backup.problem,
                    found.backups.size() > 1 ? "; --backup NAME takes another" : "");
    if (backup.is_damaged) {
        throw DataError("{}", message);
    }
    throw Error("{}", message);
}

BackupInfo choose_backup(FileSystem& fs, const FoundBackups& found, const BackupChoice& choice,
                         const RecoveryOptions& options) {
    const std::optional<std::string>& name = choice.name;
    if (!name && !found.is_single) {
        return BackupChooser(fs, found, options).choose(choice.settles_for_oldest);
    }
    // A shell adds the slash when it completes a folder's name.
    const auto named = std::ranges::find_if(found.backups, [&](const BackupInfo& backup) {
        return !name || *name == backup.name || *name == backup.name + '/';
    });
    if (named == found.backups.end()) {
        throw Error(R"("{}" has no backup "{}"; walreplay --list shows those that it has)",
                    options.data_directory, name.value_or(""));
    }
    require_usable(*named, found);
    return *named;
}

}  // namespace walkit
