#include "libwal/recovery/end/new_work.h"

#include "heapfile/base/timestamp.h"
#include "heapfile/cluster/unlogged_relations.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

/// Where the server starts the counter that stands in for LSNs on unlogged pages.
constexpr Lsn first_unlogged_lsn{1000};

}  // namespace

void prepare_for_new_work(ClusterState& state) {
    const DataDirectory& directory = state.directory();
    FileSystem& fs = directory.fs();
    reset_unlogged_relations(directory);
    // Statistics saved at an earlier shutdown would be taken for current. Extensions' files stay.
    for (const DirectoryEntry& entry : fs.list(directory.path("pg_stat"))) {
        if (entry.name == "pgstat.stat" || entry.name == "global.stat" ||
            entry.name.starts_with("db_")) {
            fs.remove(directory.path("pg_stat/" + entry.name));
            state.sync_later(directory.path("pg_stat"));
        }
    }

    for (const auto& [xid, entry] : state.prepared().open()) {
        const PreparedState prepared = PreparedState::decode(entry.state, directory.version());
        for (const Xid subtransaction : prepared.subtransactions) {
            state.note_xid(subtransaction);
        }
    }
    const Checkpoint& counters = state.counters();
    state.transactions().clear_from(xid_of(counters.next_xid));
    state.multixacts().clear_from(counters.next_multi, counters.next_multi_offset);
    state.flush(directory.control().checkpoint.redo);
}

Checkpoint append_shutdown_checkpoint(LogWriter& writer, ClusterState& state, TimelineId timeline) {
    Checkpoint checkpoint = state.counters();
    checkpoint.redo = writer.next_record();
    checkpoint.previous_timeline = state.timeline();
    checkpoint.timeline = timeline;
    checkpoint.unix_time = to_unix_seconds(current_time());
    checkpoint.oldest_active_xid = Xid::invalid;
    if (checkpoint.wal_level) {
        checkpoint.wal_level = state.directory().control().settings.wal_level;
    }
    writer.append({.rmgr = RmgrId::xlog,
                   .info = xlog_opcode::checkpoint_shutdown,
                   .main_data = checkpoint.encode(writer.format().version)});
    return checkpoint;
}

void shut_down_at(const Checkpoint& checkpoint, ClusterState& state) {
    state.flush(Lsn::max);  // Now every prepared transaction needs its file.
    ControlFile& control = state.directory().control();
    control.status = ClusterStatus::shut_down;
    control.unix_time = checkpoint.unix_time;
    control.checkpoint_lsn = checkpoint.redo;
    control.checkpoint = checkpoint;
    control.unlogged_lsn = first_unlogged_lsn;
    control.min_recovery_point = Lsn::invalid;
    control.min_recovery_timeline = TimelineId::invalid;
    state.directory().write_control();
}

}  // namespace walkit
