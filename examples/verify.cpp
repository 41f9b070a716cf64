// Checks a cluster, compares two, or proves that a backup would restore.
#include <wal/wal.h>

#include <iostream>

namespace {

int print(const wal::Report& report) {
    for (const std::string& note : report.notes()) {
        std::cout << "note: " << note << '\n';
    }
    for (const wal::Finding& finding : report.findings()) {
        std::cout << finding.problem() << ' ' << finding.subject() << ": " << finding.text()
                  << '\n';
    }
    for (const std::string& part : report.unchecked()) {
        std::cout << "not checked: " << part << '\n';
    }
    std::cout << report.summary() << '\n';
    return report.finding_count() == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::string_view job = argc > 1 ? argv[1] : "";
    if (job == "check" && argc == 3) {
        return print(wal::Check(wal::Source(argv[2])).run());
    }
    if (job == "compare" && argc == 4) {
        return print(wal::Compare(wal::Source(argv[2]), wal::Source(argv[3])).run());
    }
    if (job == "prove" && argc == 4) {
        return print(wal::Prove(wal::Source(argv[2]).archive(wal::Archive().path(argv[3]))).run());
    }
    std::cerr << "usage: verify check CLUSTER | compare CLUSTER CLUSTER | prove BACKUP WALDIR\n";
    return 2;
} catch (const wal::Error& error) {
    std::cerr << "verify: " << error.what() << '\n';
    return 2;
}
