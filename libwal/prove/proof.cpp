#include "libwal/prove/proof.h"

#include <algorithm>
#include <mutex>

#include "heapfile/base/crc32c.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/base/timestamp.h"
#include "libwal/archive/archive.h"
#include "libwal/archive/restore_command.h"
#include "libwal/log/scan.h"
#include "libwal/prove/recovered_check.h"
#include "libwal/prove/relation_families.h"
#include "libwal/redo/planned_batch.h"
#include "libwal/rmgr/transaction/transaction_records.h"

namespace walkit {
namespace {

using StepOutcome = ProofStep::Outcome;

/// Runs `work`, and fails the step if that finds fault with the backup.
template <class Work>
bool attempt_step(ProofStep& step, Work work) {
    try {
        work();
        return true;
    } catch (const Error& error) {
        if (is_trouble(error)) {
            throw;
        }
        step.outcome = StepOutcome::failed;
        step.summary = error.what();
        return false;
    }
}

std::string describe_duration(std::int64_t seconds) {
    constexpr std::array<std::pair<std::int64_t, std::string_view>, 3> units{
        {{86400, "day"}, {3600, "hour"}, {60, "minute"}}};
    for (const auto& [length, name] : units) {
        if (seconds >= 2 * length) {
            return counted(static_cast<std::uint64_t>(seconds / length), name);
        }
    }
    return counted(static_cast<std::uint64_t>(std::max<std::int64_t>(seconds, 0)), "second");
}

class Prover {
public:
    Prover(OpenedSource& source, const ProofRequest& request)
        : source_(source), request_(request) {}

    Proof run() {
        RecoveryOptions recovery = request_.recovery;
        recovery.memory /= 2;
        if (recovery.wal.restore_command) {
            watch_restore_command(recovery);
        }
        as_of_.emplace(source_.fs(), recovery,
                       OverlayOptions{.gives_up_pages = true, .tracks_lengths = true});
        if (as_of_->is_running()) {
            throw Error(R"(a server is running in "{}"; pagediff --online --check is for that)",
                        recovery.data_directory);
        }
        if (source_.was_chosen()) {
            proof_.backup_name = source_.backup()->name;
        }
        require_archive_in_reach();
        verify_manifest();
        proof_.check.summary = proof_.age.summary = "the WAL did not replay";
        if (attempt_step(proof_.wal, [&] { replay(); })) {
            attempt_step(proof_.check, [&] { check(); });
            as_of_->require_unchanged();
            judge_age();
            // Replay went on without the page, so that the check could name what else is hit.
            if (const std::optional<std::string>& obstacle = as_of_->obstacle()) {
                proof_.wal = {proof_.wal.name, StepOutcome::failed, *obstacle};
                proof_.span.reset();
            }
        }
        const std::scoped_lock lock(mutex_);
        if (command_failure_ && (!proof_.replayed || proof_.age.outcome == StepOutcome::failed)) {
            throw Error("{}, so it is not known whether the archive has that file",
                        *command_failure_);
        }
        return std::move(proof_);
    }

private:
    /// As in the server, most failures of the command count as the end of the WAL. This keeps the
    /// first that may have another cause.
    void watch_restore_command(RecoveryOptions& recovery) {
        const DataDirectory stored(source_.fs(), recovery.data_directory);
        recovery.wal.opened =
            open_restore_command(source_.fs(), recovery.wal, {log_format_of(stored.control())},
                                 recovery.jobs, [this](const std::string& failure) {
                                     const std::scoped_lock lock(mutex_);
                                     command_failure_ = command_failure_.value_or(failure);
                                 });
    }

    /// An archive that cannot be opened, as for want of a key or a passphrase, is no fault of the
    /// backup. One that is empty or damaged is, and fails its step when replay opens it again.
    void require_archive_in_reach() {
        try {
            as_of_->open_wal_supply();
        } catch (const NoWalError&) {
            return;
        } catch (const DataError&) {
            return;
        }
    }

    bool owns(std::uint64_t number) const { return !request_.owns || request_.owns(number); }

    void verify_manifest() {
        ProofStep& step = proof_.manifest;
        const DataDirectory& stored = as_of_->stored();
        if (source_.backup() == nullptr && !stored.fs().exists(stored.path("backup_manifest"))) {
            step.summary = "the backup has none";
            return;
        }
        SourceCheck verdict = verify_source(
            source_, [&](std::string_view path) { return owns(crc32c(as_bytes(path))); });
        proof_.files_verified = verdict.files;
        proof_.bytes_verified = verdict.bytes;
        const std::string read =
            fmt::format("{} ({})", counted(verdict.files, "file"), format_size(verdict.bytes));
        if (!verdict.problems.empty()) {
            step.outcome = StepOutcome::failed;
            step.summary =
                fmt::format("{} in {}", counted(verdict.problems.size(), "problem"), read);
            verdict.problems.resize(std::min(verdict.problems.size(), request_.limit));
            step.details = std::move(verdict.problems);
        } else if (verdict.files != 0 && verdict.unchecked == verdict.files) {
            step.summary = read + " could be read, but the backup records no checksums";
        } else {
            step.outcome = StepOutcome::passed;
            step.summary = read + " match";
            if (verdict.unchecked != 0) {
                step.summary += fmt::format(", but {} of them have no checksum", verdict.unchecked);
            }
        }
    }

    void replay() {
        if (!request_.owns) {
            as_of_->replay_all();
        }
        families_.emplace(as_of_->settle(
            [](const DataDirectory& directory) { return RelationFamilies(directory); }));
        std::vector<Locator> needed = families_->all();
        std::erase_if(needed, [&](const Locator& locator) {
            return !takes(locator) && !families_->is_catalog(locator);
        });
        as_of_->replay(needed);

        const RecoverySummary& summary = proof_.replayed.emplace(as_of_->summary());
        proof_.span = find_span(summary.reach);
        proof_.wal.outcome = StepOutcome::passed;
        proof_.wal.summary = fmt::format("replayed {} ({}) from {} to {} on timeline {}",
                                         counted(summary.reach.records, "record"),
                                         format_size(summary.reach.end - summary.start),
                                         summary.start, summary.reach.end, summary.timeline);
    }

    /// Files that no relation has do a restore no harm.
    bool takes(const Locator& locator) const {
        return families_.value().is_named(locator) && owns(families_.value().number_of(locator));
    }

    RecoverableSpan find_span(const Reach& reach) {
        const StartingPoint& start = as_of_->start();
        RecoverableSpan span{reach.end, reach.end};
        std::optional<Timestamp> last_end_in_backup;
        LogMonitor monitor(start, as_of_->stored(), [](const std::string& /*text*/) {});
        for_each_record(start.log, {start.redo(), reach.last_record + 1, true}, as_of_->pool(),
                        [&](const Record& record) {
                            if (record.rmgr == RmgrId::xlog && is_landmark(record)) {
                                monitor.inspect(record);
                            } else if (ends_transaction(record)) {
                                last_end_in_backup =
                                    std::max(last_end_in_backup,
                                             std::optional(TransactionEnd::decode(record).time));
                            }
                            span.first = record.end_lsn;
                            return !monitor.is_consistent_at(record.end_lsn);
                        });
        // The checkpoint's time lacks its fraction of a second, in which there may be a commit.
        const Timestamp after_checkpoint =
            from_unix_seconds(start.control.checkpoint.unix_time + 1);
        span.first_time = last_end_in_backup.value_or(
            std::min(after_checkpoint, reach.last_commit_time.value_or(after_checkpoint)));
        span.last_time =
            std::max(span.first_time, reach.last_commit_time.value_or(span.first_time));
        return span;
    }

    void check() {
        FindingReport report =
            check_recovered_cluster(
                *as_of_, {.limit = request_.limit,
                          .memory = request_.recovery.memory / 2,
                          .takes = [&](const Locator& locator) { return takes(locator); }})
                .report;
        report.inputs = {request_.recovery.data_directory};
        if (!owns(0)) {
            // Every run sees these, and the first reports them.
            std::erase_if(report.subjects, [](const Subject& subject) { return !subject.locator; });
        }
        proof_.check.outcome =
            report.finding_count() == 0 ? StepOutcome::passed : StepOutcome::failed;
        proof_.check.summary = report.verdict();
        proof_.report = std::move(report);
    }

    void judge_age() {
        ProofStep& step = proof_.age;
        const std::int64_t seconds =
            to_unix_seconds(current_time()) - to_unix_seconds(proof_.span.value().last_time);
        const bool has_commit = proof_.replayed.value().reach.last_commit_time.has_value();
        step.summary = fmt::format(
            "{} {} old",
            has_commit ? "the last commit is" : "the WAL has no commit, and the backup is",
            describe_duration(seconds));
        if (!request_.max_age) {
            step.summary += "; --max-age sets a limit";
        } else if (seconds > request_.max_age->count()) {
            step.outcome = StepOutcome::failed;
            step.summary +=
                fmt::format(", and the limit is {}", describe_duration(request_.max_age->count()));
        } else {
            step.outcome = StepOutcome::passed;
        }
    }

    OpenedSource& source_;
    const ProofRequest& request_;
    std::mutex mutex_;
    std::optional<std::string> command_failure_;
    std::optional<ClusterAsOf> as_of_;
    std::optional<RelationFamilies> families_;
    Proof proof_;
};

}  // namespace

std::string_view outcome_name(ProofStep::Outcome outcome) {
    constexpr std::array<std::string_view, 3> names{"not_checked", "passed", "failed"};
    return names.at(raw(outcome));
}

bool Proof::holds() const {
    return wal.outcome == StepOutcome::passed && check.outcome == StepOutcome::passed &&
           manifest.outcome != StepOutcome::failed && age.outcome != StepOutcome::failed;
}

Proof prove_backup(FileSystem& fs, ProofRequest request) {
    // The manifest is a step of its own, so that the check can still say what a damaged file hits.
    request.backup_choice.checks_plain_backup = false;
    request.backup_choice.reads_each_table_once = true;
    try {
        OpenedSource source = open_source(fs, request.backup_choice, request.recovery);
        return Prover(source, request).run();
    } catch (const DataError& error) {
        Proof proof;
        proof.manifest = {"manifest", StepOutcome::failed, error.what()};
        proof.wal.summary = proof.check.summary = proof.age.summary = "the backup cannot be read";
        return proof;
    }
}

}  // namespace walkit
