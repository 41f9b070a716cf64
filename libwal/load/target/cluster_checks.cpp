#include "libwal/load/target/cluster_checks.h"

#include "heapfile/base/error.h"
#include "libwal/archive/archive.h"
#include "libwal/log/scan.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {

void require_loadable_cluster(const DataDirectory& directory) {
    FileSystem& fs = directory.fs();
    const ControlFile& control = directory.control();
    if (control.status == ClusterStatus::shut_down_in_recovery ||
        control.status == ClusterStatus::in_archive_recovery ||
        fs.exists(directory.path("standby.signal")) ||
        fs.exists(directory.path("recovery.signal"))) {
        throw Error(R"("{}" is a standby or in recovery; load its primary, or promote it first)",
                    directory.root());
    }
    if (control.status != ClusterStatus::shut_down || fs.exists(directory.path("backup_label"))) {
        throw Error(
            R"("{}" was not shut down cleanly (its state is "{}"); start the server, and stop it with pg_ctl stop -m fast)",
            directory.root(), status_name(control.status));
    }
    if (!fs.list(directory.path("pg_twophase")).empty()) {
        throw Error(
            R"("{}" has prepared transactions, which may be changing the table; commit them or roll them back first)",
            directory.root());
    }
    // The server stops handing out ids a few million before they would wrap around.
    constexpr std::uint32_t oldest_safe_age = INT32_MAX - 3'000'000;
    if (raw(xid_of(control.checkpoint.next_xid)) - raw(control.checkpoint.oldest_xid) >=
        oldest_safe_age) {
        throw Error(
            R"("{}" is about to run out of transaction ids; run VACUUM in all its databases first)",
            directory.root());
    }
}

Lsn find_end_of_stopped_log(const DataDirectory& directory) {
    const ControlFile& control = directory.control();
    const LogFormat format{control.version, control.system_id, control.segment_size};
    const Lsn start = control.checkpoint_lsn;
    const std::string name =
        format.segment_name({control.checkpoint.timeline, format.segment_of(start)});
    const std::unique_ptr<SegmentSource> source =
        open_archive(directory.fs(), directory.path("pg_wal"), 1, name);
    if (source->format() != format) {
        throw DataError("segment {} belongs to another cluster or release than pg_control", name);
    }
    const Log log(*source, TimelineHistory::read(*source, control.checkpoint.timeline));
    WorkerPool pool(1);
    Lsn end = Lsn::invalid;
    const LogEnd stop =
        for_each_record(log, {start, start + 1, true}, pool, [&](const Record& record) {
            if (!is_xlog_record(record, xlog_opcode::checkpoint_shutdown) ||
                CheckpointRecord::decode(record).content != control.checkpoint) {
                throw DataError(
                    "the record at {} in segment {} is not the shutdown checkpoint that pg_control "
                    "describes",
                    start, name);
            }
            end = record.end_lsn;
            return false;
        });
    if (end == Lsn::invalid) {
        throw DataError("cannot read the shutdown checkpoint: {}", stop.describe());
    }
    return end;
}

}  // namespace walkit
