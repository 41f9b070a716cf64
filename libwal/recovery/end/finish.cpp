#include "libwal/recovery/end/finish.h"

#include "heapfile/base/timestamp.h"
#include "libwal/log/scan.h"
#include "libwal/recovery/end/new_work.h"
#include "libwal/recovery/start/configured_target.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {

void check_finish(const DataDirectory& directory, const WalSupply& supply) {
    if (has_signal_file(directory)) {
        throw Error(
            R"("{}" has a signal file, so it is a standby or is being restored, and another )"
            "server may write on its timeline; use --promote instead of --finish",
            directory.root());
    }
    if (!supply.is_local()) {
        throw Error(
            "--finish goes on with the cluster's own pg_wal; with WAL from elsewhere, use "
            "--promote");
    }
    const std::string wal = directory.path("pg_wal");
    if (const auto target = directory.writable_link_target(wal);
        target && *target != directory.fs().real_path(wal)) {
        throw Error(R"(--finish appends to the WAL in "{}", so -T cannot move that)",
                    directory.fs().real_path(wal));
    }
}

LogEnd require_end_of_log(const Log& log, const Reach& reach, WorkerPool& pool) {
    LogEnd end = for_each_record(log, {reach.end, Lsn::max, true, reach.last_record}, pool,
                                 [](const Record& /*record*/) { return false; });
    const Lsn next = end.kind == LogEnd::Kind::stopped ? end.last_record : end.resumes_at;
    if (next != Lsn::invalid) {
        throw Error(
            "cannot finish at {}: valid WAL goes on at {}, and would be overwritten; use --promote "
            "to leave it behind on the old timeline",
            reach.end, next);
    }
    return end;
}

void finish_recovery(ClusterState& state, const Log& log, const Reach& reach, WorkerPool& pool) {
    const DataDirectory& directory = state.directory();
    const LogEnd end = require_end_of_log(log, reach, pool);
    // A standby or the archive may have the first pages of a record whose last ones were never
    // written. So those pages stay, and the next one says that the record was given up.
    const Lsn torn = log.format().record_start(reach.end);
    const bool is_torn = end.position > torn && end.position == page_start(end.position);

    prepare_for_new_work(state);
    LogWriter writer(directory.fs(), {.directory = directory.path("pg_wal"),
                                      .format = log.format(),
                                      .timeline = state.timeline(),
                                      .last_record = reach.last_record,
                                      .end = is_torn ? end.position : reach.end,
                                      .mark_ready = true,
                                      .overwrites_record = is_torn});
    if (is_torn) {
        writer.append({.rmgr = RmgrId::xlog,
                       .info = xlog_opcode::overwrite_contrecord,
                       .main_data = OverwriteContrecord{torn, current_time()}.encode()});
    }
    const Checkpoint checkpoint = append_shutdown_checkpoint(writer, state, state.timeline());
    writer.sync();
    shut_down_at(checkpoint, state);
}

}  // namespace walkit
