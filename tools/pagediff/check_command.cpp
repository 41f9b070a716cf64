#include "tools/pagediff/check_command.h"

#include "heapfile/base/error.h"
#include "heapfile/check/repair.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/io/files.h"
#include "libwal/prove/stopped_check.h"
#include "tools/pagediff/operand.h"
#include "tools/pagediff/reporting.h"

namespace walkit {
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
    reporting.follow_wal_of(stored.cluster);
    const std::optional<ClusterLog>& wal = reporting.wal();
    CheckResult checked =
        check_stopped_cluster(stored,
                              {.wal = reporting.wal_location(),
                               .wal_end = wal ? std::optional(wal->end) : std::nullopt,
                               .as_stored = lock.has_value()},
                              reporting.options(), reporting.pool());
    reporting.blame(checked.report);
    if (lock) {
        repair_cluster(stored, checked);
    }
    return reporting.finish(checked.report);
}

}  // namespace walkit
