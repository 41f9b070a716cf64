#include "libwal/prove/recovered_check.h"

#include <algorithm>

#include "heapfile/base/interrupt.h"
#include "heapfile/inspect/relation_names.h"
#include "heapfile/io/bucket/request_error.h"
#include "libwal/archive/restore_command.h"

namespace walkit {

bool is_trouble(const Error& error) {
    return interrupted() || dynamic_cast<const IoError*>(&error) != nullptr ||
           dynamic_cast<const UsageError*>(&error) != nullptr ||
           dynamic_cast<const BucketRequestError*>(&error) != nullptr ||
           dynamic_cast<const RestoreCommandError*>(&error) != nullptr;
}

CheckResult check_recovered_cluster(ClusterAsOf& cluster, ReportOptions options) {
    options.is_recovered = true;
    const DataDirectory& directory = cluster.directory();
    const StoredRelations recovered =
        StoredRelations::in_directory(directory.fs(), directory.root());
    CheckResult checked =
        check_cluster(recovered, cluster.summary().reach.end, options, cluster.pool(), nullptr,
                      find_status_files_lost_at_start(cluster));
    report_remade_files(checked.report, recovered,
                        [&](const Locator& locator) { return cluster.has_origin(locator); });
    return checked;
}

void report_remade_files(FindingReport& report, const StoredRelations& recovered,
                         const std::function<bool(const Locator&)>& has_origin) {
    RelationNames names({&recovered.cluster.value()});
    for (Subject& subject : report.subjects) {
        const auto files = subject.locator ? recovered.relations.find(*subject.locator)
                                           : recovered.relations.end();
        if (files == recovered.relations.end() || !files->second[Fork::main].exists() ||
            files->second.is_unlogged() || has_origin(files->first)) {
            continue;
        }
        if (std::optional<std::string> name = names.name_of(files->first)) {
            subject.name = std::move(*name);
            subject.is_missing = true;
            std::ranges::fill(subject.states, BlockState::missing);
            subject.findings = {};
            subject.findings.add(
                {.problem = Problem::missing_file,
                 .detail = fmt::format(
                     R"(the file "{}" is missing, and the WAL has only some of its pages)",
                     subject.path)});
        }
    }
}

std::vector<LostStatus> find_status_files_lost_at_start(ClusterAsOf& cluster) {
    // A backup's own pg_control is copied last, and may be of a later checkpoint.
    DataDirectory at_start = cluster.stored();
    at_start.control() = cluster.start().control;
    return find_lost_status_files(at_start);
}

}  // namespace walkit
