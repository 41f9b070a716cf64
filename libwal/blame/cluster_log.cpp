#include "libwal/blame/cluster_log.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/inspect/cluster_position.h"
#include "libwal/log/scan.h"

namespace walkit {

ClusterLog ClusterLog::open(SegmentSource& source, const DataDirectory& cluster, WorkerPool& pool) {
    const ControlFile& control = cluster.control();
    const LogFormat& format = source.format();
    if (format.system_id != control.system_id || format.version != control.version) {
        throw Error(R"(the WAL in "{}" is of system {} (PostgreSQL {}), but "{}" is system {} )"
                    "(PostgreSQL {})",
                    source.name(), format.system_id, format.version, cluster.root(),
                    control.system_id, control.version);
    }
    const ClusterPosition position = ClusterPosition::of(cluster);
    const TimelineId timeline =
        std::max(control.checkpoint.timeline, control.min_recovery_timeline);
    if (position.state != ClusterPosition::State::needs_recovery) {
        return {Log(source, TimelineHistory::read(source, timeline)), position.lsn};
    }
    const Log log(source, TimelineHistory::read(source, find_latest_timeline(source, timeline)));
    const LogEnd end = for_each_record(log, {.start = position.lsn, .exact_start = true}, pool,
                                       [](const Record& /*record*/) { return true; });
    if (end.last_record == Lsn::invalid || end.kind == LogEnd::Kind::damaged) {
        throw DataError(R"(the WAL that "{}" needs from {} on cannot be read: {})", cluster.root(),
                        position.lsn, end.describe());
    }
    return {log, end.last_end};
}

}  // namespace walkit
