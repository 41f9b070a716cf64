// Makes up, on an overlay, for the files without which a cluster cannot be read at all.
#pragma once

#include "heapfile/io/overlay.h"
#include "libwal/recovery/recovery.h"
#include "libwal/rows/shortfalls.h"

namespace walkit {

/// Gives the data directory in `overlay` a pg_control and the status files that replay starts on,
/// where it lacks them, and reports each as an assumption.
void patch_for_salvage(Overlay& overlay, const RecoveryOptions& options, Shortfalls& shortfalls);

/// Gives the empty `root` in `overlay` a pg_control that knows no transaction.
void make_stand_in_cluster(Overlay& overlay, const std::string& root, PgVersion version);

}  // namespace walkit
