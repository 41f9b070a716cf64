// Clears the visibility bits that a check found wrong, and no others.
#pragma once

#include "heapfile/check/check.h"

namespace walkit {

/// Throws Error unless the cluster was stopped cleanly, as a primary or as a standby.
void require_repairable(const DataDirectory& cluster);

/// The caller has held the directory's lock since before the check. Notes in the report what was
/// changed. After a crash every page is as it was or as it should be, and a new run finishes.
/// Nothing is changed if a status file has a finding.
void repair_cluster(const StoredRelations& stored, CheckResult& checked);

}  // namespace walkit
