#include "libwal/rows/changes/change_reader.h"

#include <chrono>
#include <thread>

#include "heapfile/base/interrupt.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/cluster/directory_lock.h"
#include "libwal/log/scan.h"

namespace walkit {
namespace {

/// The sink gets this much at a time: enough for all workers, and little enough for their caches.
constexpr std::size_t change_batch_bytes = 2 << 20;

}  // namespace

ChangeReader::ChangeReader(FileSystem& fs, const RecoveryOptions& options,
                           const ChangeRequest& request, Shortfalls& shortfalls, bool reads_to_end)
    : options_(&options),
      request_(&request),
      shortfalls_(&shortfalls),
      reads_to_end_(reads_to_end),
      pool_(options.jobs),
      space_(options.memory / 4),
      stored_(fs, options.data_directory, options.tablespaces),
      is_running_(describe_directory_user(fs, stored_.root()).has_value()),
      supply_(std::make_unique<WalSupply>(stored_, options.wal, options.jobs)),
      stored_start_(find_starting_point(stored_, *supply_, options.timeline, pool_)),
      start_(find_change_start(stored_, stored_start_, request, pool_)),
      monitor_(stored_start_, stored_, [](const std::string& /*text*/) {}),
      history_(stored_.version(), space_),
      tracker_(stored_, stored_start_.redo(), &history_),
      versions_(stored_, history_, names_, selection_, request),
      end_(start_.checkpoint.redo),
      next_xid_(start_.checkpoint.next_xid),
      named_unseen_(request.xids.begin(), request.xids.end()),
      reachable_files_(stored_, {.all = true}, OutsideLinks::follow, 0),
      reachable_(reachable_files_, stored_.root()),
      toast_(reachable_, stored_start_.redo(), names_, space_),
      queue_(space_),
      // A running server may be writing the page that is read, and no image would mend it.
      capture_(stored_, start_.checkpoint, !is_running_, options.memory / 2, pool_, queue_, toast_,
               {std::bind_front(&ChangeReader::end_transaction, this),
                std::bind_front(&ChangeReader::after_window, this)}) {
    reachable_files_.set_replaying(true);
}

std::string ChangeReader::why_no_tuple() const {
    return fmt::format(
        "the WAL from {} on has no image of its page, as when full_page_writes is off, and {}",
        start_.checkpoint.redo,
        start_.source_is_older
            ? "the page in the data directory is missing or damaged; another backup would supply it"
            : "the data directory no longer has it; a backup from before the change, as -D, would "
              "supply it");
}

bool ChangeReader::is_past_selection(const Record& record) const {
    const std::optional<Timestamp> time =
        request_->window.until ? commit_time(record) : std::nullopt;
    // Commits are not quite in the order of their times.
    constexpr std::int64_t disorder = 60'000'000;
    return record.lsn >= request_->end.value_or(Lsn::max) ||
           (!request_->xids.empty() && named_unseen_.empty()) ||
           (time && raw(*time) - disorder > raw(*request_->window.until));
}

void ChangeReader::note_named_transaction(const TransactionEnd& end, Lsn lsn) {
    std::vector<Xid> xids{end.xid};
    for (const Xid xid : end.subtransactions) {
        xids.push_back(xid);
    }
    for (const Xid xid : xids) {
        if (named_unseen_.erase(xid) == 0) {
            continue;
        }
        if (!end.is_commit) {
            request_->note(
                fmt::format("transaction {} was rolled back, so it changed nothing", xid));
            continue;
        }
        if (xid != end.xid) {
            request_->note(fmt::format("{} is a subtransaction of {}, which is selected as a whole",
                                       xid, end.xid));
        }
        named_commits_.insert(lsn);
        named_writers_.insert(xids.begin(), xids.end());
    }
}

void ChangeReader::look_at(const Record& record) {
    if (selection_end_ == Lsn::max && is_past_selection(record)) {
        selection_end_ = last_record_;
    }
    tracker_.follow(record);
    if (is_normal(record.xid) && !precedes(record.xid, xid_of(next_xid_))) {
        next_xid_ = successor(widen(record.xid, next_xid_));
    }
    if (record.rmgr == RmgrId::xlog && record.blocks.empty()) {
        if (record.lsn >= stored_start_.redo()) {
            monitor_.inspect(record);
        }
        if (record.opcode() == xlog_opcode::parameter_change &&
            ParameterChange::decode(record).settings.wal_level == WalLevel::minimal) {
            shortfalls_->add(fmt::format(
                "from {} on wal_level was minimal, so rows written to new files are not in the WAL",
                record.lsn));
        }
    } else if (!named_unseen_.empty() && ends_transaction(record)) {
        note_named_transaction(TransactionEnd::decode(record), record.lsn);
    }
    last_record_ = record.lsn;
    end_ = record.end_lsn;
}

void ChangeReader::judge_end_of_wal(const LogEnd& end) {
    if (end.kind == LogEnd::Kind::stopped) {
        return;
    }
    // The directory's catalogs may be of any time up to where it is consistent.
    const bool is_damaged = end.kind == LogEnd::Kind::damaged;
    if (is_damaged && !monitor_.is_consistent_at(end_)) {
        throw damage_error(end);
    }
    if (!monitor_.meets_known_limits(end_)) {
        throw Error("the WAL ends at {}, but {}", end_, monitor_.describe_shortfall(end_));
    }
    // The newest file of an archive is incomplete for as long as it is being copied there.
    if (is_damaged && (!request_->follow || end.resumes_at != Lsn::invalid)) {
        shortfalls_->add(fmt::format("{}; later changes are missing", damage_error(end).what()));
        selection_end_ = std::min(selection_end_, last_record_);
    }
}

bool ChangeReader::follow_catalogs() {
    const Lsn before = last_record_;
    const auto consume = [&](std::span<const Record> records, std::size_t /*worker*/) {
        for (const Record& record : records) {
            look_at(record);
        }
        if (options_->progress) {
            options_->progress({start_.checkpoint.redo, {last_record_, end_}, Lsn::invalid});
        }
        return !interrupted() &&
               (reads_to_end_ || selection_end_ == Lsn::max || !monitor_.is_consistent_at(end_));
    };
    judge_end_of_wal(
        scan_log(stored_start_.log, {end_, Lsn::max, true}, pool_, {.consume = consume}));
    if (names_revision_ != tracker_.revision()) {
        names_revision_ = tracker_.revision();
        names_ = tracker_.names();
        for (const std::string& problem : names_.problems()) {
            shortfalls_->add(problem);
        }
        selection_.emplace(names_, *request_);
        capture_.choose_files(names_, *selection_);
        versions_.forget();
    }
    return last_record_ != before;
}

void ChangeReader::report_named_transactions() {
    for (const Xid xid : named_unseen_) {
        if (!precedes(xid, xid_of(start_.checkpoint.next_xid))) {
            throw Error("transaction {} has not committed in this WAL, which ends at {}", xid,
                        end_);
        }
        shortfalls_->add(
            fmt::format("transaction {} is unavailable: it does not commit in the WAL from {} on, "
                        "and earlier WAL is not at hand. Name the archive that has it with -p",
                        xid, start_.checkpoint.redo));
    }
}

void ChangeReader::reopen_wal() {
    auto supply = std::make_unique<WalSupply>(stored_, options_->wal, options_->jobs);
    const TimelineHistory& read = stored_start_.log.history();
    const bool takes_latest = options_->timeline.kind == TimelineChoice::Kind::latest;
    TimelineHistory history = TimelineHistory::read(
        *supply, takes_latest ? find_latest_timeline(*supply, read.newest()) : read.newest());
    if (history.timeline_at(last_record_) != read.timeline_at(last_record_)) {
        throw Error("timeline {} has appeared, and branches off before {}", history.newest(),
                    last_record_);
    }
    stored_start_.log = Log(*supply, std::move(history));
    supply_ = std::move(supply);
}

void ChangeReader::run(const ChangeSink& sink) {
    sink_ = &sink;
    const Lsn first = start_.checkpoint.redo;
    if (stored_.control().settings.wal_level == WalLevel::minimal) {
        shortfalls_->add("wal_level is minimal, so rows written to new files are not in the WAL");
    }
    const bool starts_late =
        request_->start
            ? *request_->start < first
            : request_->window.since &&
                  *request_->window.since < from_unix_seconds(start_.checkpoint.unix_time);
    if (starts_late && request_->xids.empty()) {
        shortfalls_->add(
            fmt::format("changes before {}, of {}, are unavailable: the WAL at hand has no earlier "
                        "checkpoint to start from. Name the archive that has it with -p",
                        first, from_unix_seconds(start_.checkpoint.unix_time)));
    }
    for (Lsn from = first; !interrupted(); reopen_wal()) {
        if (follow_catalogs()) {
            if (!request_->follow && !request_->xids.empty()) {
                report_named_transactions();
                capture_.choose_writers(named_writers_);
            }
            const ReplayEnd ended = capture_.run(stored_start_.log, {from, last_record_ + 1, true});
            if (ended.refusal) {
                std::rethrow_exception(ended.refusal);
            }
            if (ended.log.kind != LogEnd::Kind::stopped && ended.log.last_record != last_record_) {
                throw Error(
                    "the WAL after {} was removed while it was being read; name its archive with "
                    "-p",
                    ended.log.last_record);
            }
            from = end_;
            drain();
        }
        if (!request_->follow || selection_end_ != Lsn::max) {
            break;
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
    versions_.require_condition_columns();
}

void ChangeReader::report_if_partial(Xid xid) {
    if (precedes(xid, xid_of(start_.checkpoint.next_xid)) &&
        std::exchange(last_partial_, xid) != xid) [[unlikely]] {
        shortfalls_->add(
            fmt::format("transaction {} is partial: it began before the oldest checkpoint in this "
                        "WAL, at {}, so its earlier changes are unavailable. Name the archive that "
                        "has them with -p",
                        xid, start_.checkpoint.redo));
    }
}

void ChangeReader::end_transaction(const Record& record) {
    const TransactionEnd end = TransactionEnd::decode(record);
    const TimeWindow& window = request_->window;
    if (!end.is_commit || record.lsn < start_.first_commit || record.lsn > selection_end_ ||
        (!request_->xids.empty() && !named_commits_.contains(record.lsn)) ||
        (window.since && end.time < *window.since) || (window.until && end.time > *window.until)) {
        queue_.discard(end);
        return;
    }
    // With no start given, the WAL itself sets it, and a transaction that is not seen to change a
    // selected row lies before it.
    if (start_.first_commit != Lsn::invalid || window.since || !request_->xids.empty() ||
        end.is_prepared) {
        report_if_partial(end.xid);
    }
    queue_.commit(end, record.lsn, history_.truncations_at(record.lsn));
}

bool ChangeReader::after_window(const Record& last) {
    if (options_->progress) {
        options_->progress({start_.checkpoint.redo, {last.lsn, last.end_lsn}, end_});
    }
    // A value that a change left as it was may turn up in the WAL later, when it is deleted.
    const bool awaits_toast = capture_.has_met_toast() && !start_.source_is_older;
    if (!awaits_toast && queue_.ready().size() >= change_batch_bytes) {
        drain();
    }
    if (last.lsn >= selection_end_) {
        capture_.stop_keeping_rows();
        return (awaits_toast || reads_to_end_) && !interrupted();
    }
    return !interrupted();
}

/// Nothing links the two records of a move: its insert is the next into the same partitioned table.
Lsn ChangeReader::pair_with_move(const ChangeHead& head) {
    if (head.moves_partition) {
        move_.emplace(head, versions_.of_file(head.file, view_of(head))->partition_root);
    } else if (move_ && head.kind == ChangeKind::insert && head.writer == move_->first.writer &&
               (move_->second == Oid::invalid ||
                move_->second == versions_.of_file(head.file, view_of(head))->partition_root)) {
        const Lsn removal = move_->first.lsn;
        move_.reset();
        return removal;
    }
    return Lsn::invalid;
}

void ChangeReader::add_to_batch(const ChangeHead& head, Bytes tuples, ChangeBatch& batch) {
    if (head.opens_transaction) {
        batch.commits.push_back(commit_ = load<Commit>(tuples.data()));
        own_commit_ = history_.own_commit(commit_.lsn);
        move_.reset();
        return;
    }
    const Lsn moved_from = pair_with_move(head);
    if (!request_->kinds.empty() && std::ranges::count(request_->kinds, head.kind) == 0) {
        return;
    }
    std::shared_ptr<const TableVersion> truncated;
    if (head.kind == ChangeKind::truncate) {
        truncated = versions_.of_table(head.file.database, head.file.relation, view_of(head));
    }
    const std::shared_ptr<const TableVersion>& version =
        truncated ? truncated : versions_.of_file(head.file, view_of(head));
    if (!version->is_selected) {
        return;
    }
    report_if_partial(commit_.xid);
    constexpr std::size_t recent = 8;
    if (std::find(batch.versions.end() -
                      static_cast<std::ptrdiff_t>(std::min(recent, batch.versions.size())),
                  batch.versions.end(), version) == batch.versions.end()) {
        batch.versions.push_back(version);
    }
    batch.changes.push_back({head, commit_, version.get(), tuples.first(head.old_size),
                             tuples.subspan(head.old_size), moved_from});
}

void ChangeReader::drain() {
    constexpr std::uint64_t most_moments = 8;
    Spool& ready = queue_.ready();
    ChangeBatch batch;
    buffer_.resize(change_batch_bytes + change_batch_bytes / 2);
    for (std::uint64_t offset = 0; offset < ready.size();) {
        const MutableBytes bytes = MutableBytes(buffer_).first(
            std::min<std::uint64_t>(buffer_.size(), ready.size() - offset));
        ready.read(offset, bytes);
        const std::uint64_t moments = versions_.moments_made();
        std::size_t at = 0;
        while (bytes.size() - at >= sizeof(ChangeHead) &&
               versions_.moments_made() - moments < most_moments) {
            const auto head = load<ChangeHead>(&bytes[at]);
            if (head.whole_size() > bytes.size() - at) {
                break;
            }
            add_to_batch(head, bytes.subspan(at + sizeof head, head.whole_size() - sizeof head),
                         batch);
            at += head.whole_size();
        }
        offset += at;
        batch.ends_transaction = offset == ready.size();
        (*sink_)(batch);
        batch.changes.clear();
        batch.commits.clear();
        batch.versions.clear();
    }
    ready.clear();
}

}  // namespace walkit
