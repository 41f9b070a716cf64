#include "tools/pagediff/online_command.h"

#include "libwal/prove/online.h"
#include "tools/pagediff/reporting.h"

namespace walkit {

ExitStatus run_online(const CommandLine& line, FileSystem& fs) {
    // Hint bits alone make a running cluster's bytes differ from any other's.
    refuse_options(line, {"repair", "show", "exact", "block", "fork", "backup", "stanza"},
                   "--online");
    Reporting reporting(line, fs);
    FindingReport report;
    if (line.has("check")) {
        report = check_online(fs, operands(line, 1, "one data directory").front(),
                              reporting.wal_location(), reporting.options(), reporting.pool());
    } else {
        refuse_options(line, {"quick"}, "a comparison");
        const std::vector<std::string> roots =
            operands(line, 2, "two data directories, or --check");
        report = compare_online(fs, roots[0], roots[1], reporting.wal_location(),
                                reporting.options(), reporting.pool());
    }
    return reporting.finish(report);
}

}  // namespace walkit
