#include "libwal/prove/stopped_check.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/check/cluster_files.h"
#include "heapfile/inspect/cluster_position.h"
#include "libwal/prove/recovered_check.h"

namespace walkit {
namespace {

struct StoppedCheck {
    const StoredRelations& stored;
    const StoppedCheckRequest& request;
    const ReportOptions& options;
    WorkerPool& pool;
};

RecoveryOptions recovery_of(const StoppedCheck& check) {
    return {.data_directory = check.stored.cluster.value().root(),
            .jobs = check.pool.size(),
            .memory = std::max(check.options.memory / 2, RecoveryOptions::least_memory)};
}

CheckResult check_as_stored(const StoppedCheck& check) {
    return check_cluster(check.stored, check.request.wal_end, check.options, check.pool);
}

void add_wal_finding(FindingReport& report, std::string detail) {
    report.subjects.insert(report.subjects.begin(),
                           damaged_part("pg_wal", Problem::damaged_file, std::move(detail)));
}

/// A stopped primary does not start without its last checkpoint's record.
void check_last_checkpoint(const StoppedCheck& check, FindingReport& report) {
    const DataDirectory& cluster = check.stored.cluster.value();
    constexpr std::size_t segment_name_length = 24;
    if (std::ranges::none_of(cluster.fs().list(cluster.path("pg_wal")), [](const auto& entry) {
            return entry.name.size() == segment_name_length;
        })) {
        report.unchecked.emplace_back(
            "the last checkpoint, without which a server does not start: pg_wal has no WAL");
        return;
    }
    try {
        ClusterAsOf(cluster.fs(), recovery_of(check)).start();
    } catch (const Error& error) {
        if (is_trouble(error)) {
            throw;
        }
        add_wal_finding(report, error.what());
    }
}

/// Checks what a server would see after its recovery, which runs on an overlay.
CheckResult check_after_recovery(const StoppedCheck& check, const ClusterPosition& position) {
    const DataDirectory& cluster = check.stored.cluster.value();
    RecoveryOptions recovery = recovery_of(check);
    recovery.wal = check.request.wal;
    ClusterAsOf recovered(cluster.fs(), recovery, {.tracks_lengths = true});
    // A crashed primary has all its WAL with it. A backup or a standby may rely on an archive.
    const ClusterStatus status = cluster.control().status;
    bool should_have_wal = !cluster.fs().exists(cluster.path("backup_label")) &&
                           cluster.control().min_recovery_point == Lsn::invalid &&
                           status != ClusterStatus::in_archive_recovery;
    try {
        recovered.start();
        should_have_wal = true;
        recovered.replay_all();
    } catch (const Error& error) {
        if (is_trouble(error)) {
            throw;
        }
        CheckResult checked = check_as_stored(check);
        if (should_have_wal) {
            add_wal_finding(checked.report, fmt::format("recovery would fail: {}", error.what()));
        } else {
            checked.report.unchecked.push_back(
                fmt::format("its recovery, for which -p can name the WAL: {}", error.what()));
        }
        return checked;
    }
    ReportOptions options = check.options;
    options.memory -= std::min(options.memory / 2, recovery.memory);
    const Lsn end = recovered.summary().reach.end;
    CheckResult checked = check_recovered_cluster(recovered, options);
    checked.report.notes.insert(
        checked.report.notes.begin(),
        fmt::format("{}, so it was checked as its WAL leaves it at {}; nothing was written",
                    position.lack, end));
    return checked;
}

}  // namespace

std::optional<FindingReport> report_damaged_control(FileSystem& fs, const std::string& root) {
    try {
        read_control_file(fs, root);
        return std::nullopt;
    } catch (const DataError& error) {
        return FindingReport{
            .mode = FindingReport::Mode::check,
            .inputs = {root},
            .subjects = {damaged_part("global/pg_control", Problem::damaged_file, error.what())},
            .unchecked = {"everything else: it cannot be read without pg_control"}};
    }
}

CheckResult check_stopped_cluster(const StoredRelations& stored, const StoppedCheckRequest& request,
                                  const ReportOptions& options, WorkerPool& pool) {
    const StoppedCheck check{stored, request, options, pool};
    const DataDirectory& cluster = stored.cluster.value();
    const ClusterPosition position = ClusterPosition::of(cluster);
    CheckResult checked = position.is_consistent() || request.as_stored || options.quick
                              ? check_as_stored(check)
                              : check_after_recovery(check, position);
    if (checked.report.is_complete && position.is_consistent() && options.relations.empty() &&
        cluster.control().status == ClusterStatus::shut_down &&
        checked.report.finding_count() == 0) {
        check_last_checkpoint(check, checked.report);
    }
    return checked;
}

}  // namespace walkit
