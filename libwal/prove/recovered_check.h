// Checks a cluster as recovery leaves it. Redo makes a lost file anew, with nothing in it but what
// the WAL holds, so the result alone can look sound where the source was not.
#pragma once

#include "heapfile/check/check.h"
#include "heapfile/cluster/status/outcomes.h"
#include "libwal/recovery/cluster_as_of.h"

namespace walkit {

/// Whether an error kept the work from being done, and so says nothing about the data or its WAL.
bool is_trouble(const Error& error);

/// `cluster` has been replayed, with tracks_lengths.
CheckResult check_recovered_cluster(ClusterAsOf& cluster, ReportOptions options);

/// Replaces the findings of each relation that redo has made from nothing by that one cause.
void report_remade_files(FindingReport& report, const StoredRelations& recovered,
                         const std::function<bool(const Locator&)>& has_origin);

/// The files of pg_xact and pg_multixact that lack pages which the starting checkpoint wrote.
std::vector<LostStatus> find_status_files_lost_at_start(ClusterAsOf& cluster);

}  // namespace walkit
