#include "tools/pagediff/check_command.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/check/cluster_files.h"
#include "heapfile/check/repair.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/inspect/cluster_position.h"
#include "heapfile/io/files.h"
#include "libwal/recovery/cluster_as_of.h"
#include "tools/pagediff/operand.h"
#include "tools/pagediff/reporting.h"

namespace walkit {
namespace {

RecoveryOptions recovery_of(const DataDirectory& cluster, Reporting& reporting) {
    return {.data_directory = cluster.root(),
            .jobs = reporting.pool().size(),
            .memory = std::max(reporting.options().memory / 2, RecoveryOptions::least_memory)};
}

CheckResult check_as_stored(const StoredRelations& stored, Reporting& reporting) {
    const std::optional<ClusterLog>& wal = reporting.wal();
    return check_cluster(stored, wal ? std::optional(wal->end) : std::nullopt, reporting.options(),
                         reporting.pool());
}

void add_wal_finding(FindingReport& report, std::string detail) {
    report.subjects.insert(report.subjects.begin(),
                           damaged_part("pg_wal", Problem::damaged_file, std::move(detail)));
}

/// A stopped primary does not start without its last checkpoint's record.
void check_last_checkpoint(const DataDirectory& cluster, Reporting& reporting,
                           FindingReport& report) {
    constexpr std::size_t segment_name_length = 24;
    if (std::ranges::none_of(cluster.fs().list(cluster.path("pg_wal")), [](const auto& entry) {
            return entry.name.size() == segment_name_length;
        })) {
        report.unchecked.emplace_back(
            "the last checkpoint, without which a server does not start: pg_wal has no WAL");
        return;
    }
    try {
        ClusterAsOf(cluster.fs(), recovery_of(cluster, reporting)).start();
    } catch (const IoError&) {
        throw;
    } catch (const Error& error) {
        add_wal_finding(report, error.what());
    }
}

/// Checks what a server would see after its recovery, which runs on an overlay.
CheckResult check_after_recovery(const StoredRelations& stored, const ClusterPosition& position,
                                 Reporting& reporting) {
    const DataDirectory& cluster = *stored.cluster;
    RecoveryOptions recovery = recovery_of(cluster, reporting);
    recovery.wal = reporting.wal_location();
    ClusterAsOf recovered(cluster.fs(), recovery);
    // A crashed primary has all its WAL with it. A backup or a standby may rely on an archive.
    const ClusterStatus status = cluster.control().status;
    bool should_have_wal = !cluster.fs().exists(cluster.path("backup_label")) &&
                           cluster.control().min_recovery_point == Lsn::invalid &&
                           status != ClusterStatus::in_archive_recovery;
    try {
        recovered.start();
        should_have_wal = true;
        recovered.replay_all();
    } catch (const IoError&) {
        throw;
    } catch (const Error& error) {
        CheckResult checked = check_as_stored(stored, reporting);
        if (should_have_wal) {
            add_wal_finding(checked.report, fmt::format("recovery would fail: {}", error.what()));
        } else {
            checked.report.unchecked.push_back(
                fmt::format("its recovery, for which -p can name the WAL: {}", error.what()));
        }
        return checked;
    }
    ReportOptions options = reporting.options();
    options.is_recovered = true;
    options.memory -= std::min(options.memory / 2, recovery.memory);
    const DataDirectory& result = recovered.directory();
    const Lsn end = recovered.summary().reach.end;
    CheckResult checked = check_cluster(StoredRelations::in_directory(result.fs(), result.root()),
                                        end, options, reporting.pool());
    checked.report.notes.insert(
        checked.report.notes.begin(),
        fmt::format("{}, so it was checked as its WAL leaves it at {}; nothing was written",
                    position.lack, end));
    return checked;
}

/// Nothing if pg_control can be read, or is sound and only of a kind that walkit refuses.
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

}  // namespace

ExitStatus run_check(const CommandLine& line, FileSystem& outer) {
    refuse_options(line, {"exact", "block", "fork"}, "--check or --repair");
    const std::string typed = operands(line, 1, "one data directory").front();
    const ReadOperand operand(line, outer, typed);
    if (!operand.is_backup()) {
        refuse_backup_options(line);
    } else if (line.has("repair")) {
        throw UsageError(R"("{}" is a backup that can only be read, not repaired)", typed);
    }
    FileSystem& fs = operand.fs();
    const std::string& root = operand.path();
    if (!is_directory(fs, root)) {
        throw UsageError(R"("{}" is not a data directory; -R picks a relation in one)", root);
    }
    require_stopped(fs, root);
    Reporting reporting(line, fs);
    reporting.use_wal(operand.wal());
    if (std::optional<FindingReport> report = report_damaged_control(fs, root)) {
        return reporting.finish(*report);
    }
    std::optional<DirectoryLock> lock;
    if (line.has("repair")) {
        require_repairable(DataDirectory(fs, root));
        lock.emplace(fs, root);
    }
    const StoredRelations stored = StoredRelations::in_directory(fs, root);
    const DataDirectory& cluster = stored.cluster.value();
    reporting.follow_wal_of(stored.cluster);
    const ClusterPosition position = ClusterPosition::of(cluster);
    CheckResult checked = position.is_consistent() || lock || reporting.options().quick
                              ? check_as_stored(stored, reporting)
                              : check_after_recovery(stored, position, reporting);
    if (checked.report.is_complete && position.is_consistent() && !line.has("relation") &&
        cluster.control().status == ClusterStatus::shut_down &&
        checked.report.finding_count() == 0) {
        check_last_checkpoint(cluster, reporting, checked.report);
    }
    reporting.blame(checked.report);
    if (lock) {
        repair_cluster(stored, checked);
    }
    return reporting.finish(checked.report);
}

}  // namespace walkit
