// WAL that is replayed from elsewhere is not copied into pg_wal, which so gets a gap before the
// checkpoint. A server never leaves one, and two of its parts that read pg_wal cannot cross it.
#pragma once

#include "libwal/recovery/log_monitor.h"

namespace walkit {

/// Warns of each replication slot that starts before the gap. From 17 on, also takes the segments
/// before it out of the WAL summarizer's sight: it starts at the oldest one, and while it is stuck
/// the server removes no WAL. The cluster must be locked. May be repeated.
void settle_wal_gap(const DataDirectory& directory, std::size_t jobs, const WarningSink& warn);

/// The summarizer reads each timeline from its own files. So from 17 on, before a promotion at
/// `end`, pg_wal gets the old timelines' files of that segment, as it does from a server.
void keep_ancestors_last_segments(const DataDirectory& directory, const Log& log, Lsn end);

}  // namespace walkit
