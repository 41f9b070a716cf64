// Backups, recovery targets and the timeline history are watched by recovery, not by redo.
#include <algorithm>

#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

void switch_timeline(TimelineId timeline, TimelineId previous, ClusterState& state) {
    if (timeline == state.timeline()) {
        return;
    }
    if (previous != state.timeline() || timeline < previous) {
        throw DataError("it goes from timeline {} to {}, but replay is on timeline {}", previous,
                        timeline, state.timeline());
    }
    state.counters().timeline = timeline;
}

/// Work goes on during an online checkpoint, so its counters may be behind those of replay. Its
/// next OID is ignored: that counter wraps, and NEXTOID records keep it ahead.
void raise_counters(Checkpoint& counters, const Checkpoint& checkpoint) {
    counters.next_xid = std::max(counters.next_xid, checkpoint.next_xid);
    raise_next_multixact(counters, checkpoint.next_multi, checkpoint.next_multi_offset);
    if (precedes(counters.oldest_xid, checkpoint.oldest_xid)) {
        counters.oldest_xid = checkpoint.oldest_xid;
        counters.oldest_xid_database = checkpoint.oldest_xid_database;
    }
}

void take_counters(Checkpoint& counters, const Checkpoint& checkpoint) {
    counters.next_xid = checkpoint.next_xid;
    counters.next_oid = checkpoint.next_oid;
    counters.next_multi = checkpoint.next_multi;
    counters.next_multi_offset = checkpoint.next_multi_offset;
    counters.oldest_xid = checkpoint.oldest_xid;
    counters.oldest_xid_database = checkpoint.oldest_xid_database;
}

void redo_checkpoint(const CheckpointRecord& checkpoint, const Record& record,
                     ClusterState& state) {
    const Checkpoint& content = checkpoint.content;
    Checkpoint& counters = state.counters();
    if (checkpoint.is_shutdown) {
        switch_timeline(content.timeline, content.previous_timeline, state);
        take_counters(counters, content);
        // Settings change only across a restart, and pg_control holds just the latest ones: no
        // later run should go back to records that were written under the old.
        state.request_restartpoint(content.redo);
    } else if (content.timeline == state.timeline()) {
        raise_counters(counters, content);
    } else {
        throw DataError("it belongs to timeline {}, but replay is on timeline {}", content.timeline,
                        state.timeline());
    }
    if (precedes(counters.oldest_multi, content.oldest_multi)) {
        counters.oldest_multi = content.oldest_multi;
        counters.oldest_multi_database = content.oldest_multi_database;
    }
    state.note_checkpoint({record.lsn, record.end_lsn, checkpoint.is_shutdown, content});
}

void redo_end_of_recovery(const EndOfRecovery& end, const Record& /*record*/, ClusterState& state) {
    switch_timeline(end.timeline, end.previous_timeline, state);
}

void redo_next_oid(const NextOid& next, const Record& /*record*/, ClusterState& state) {
    state.counters().next_oid = next.next_oid;
}

void redo_parameter_change(const ParameterChange& change, const Record& /*record*/,
                           ClusterState& state) {
    state.change_settings(change.settings);
}

void redo_fpw_change(const FullPageWritesChange& change, const Record& /*record*/,
                     ClusterState& state) {
    state.counters().full_page_writes = change.full_page_writes;
}

void plan_page_images(const Record& record, Plan& plan) {
    const bool is_for_hint = record.opcode() == xlog_opcode::fpi_for_hint;
    for (const BlockRef& ref : record.blocks) {
        // With full_page_writes off, a hint's record has no image.
        if (is_for_hint && !ref.has_image() && record.version >= PgVersion::v15) {
            continue;
        }
        if (!ref.has_image() || !ref.apply_image) {
            throw DataError("it has no image to restore for {}", ref.page_id());
        }
        plan.restore_only(record, ref, {.bulk_write = !is_for_hint && ref.fork == Fork::main});
    }
}

}  // namespace

RecordTypes xlog_record_types() {
    using namespace xlog_opcode;
    static constexpr std::array types{
        barrier_record_type<CheckpointRecord, redo_checkpoint>(checkpoint_shutdown,
                                                               "CHECKPOINT_SHUTDOWN"),
        barrier_record_type<CheckpointRecord, redo_checkpoint>(checkpoint_online,
                                                               "CHECKPOINT_ONLINE"),
        record_type<NoFields>(noop, "NOOP", plan_nothing),
        cluster_record_type<NextOid, redo_next_oid>(next_oid, "NEXTOID"),
        record_type<NoFields>(switch_segment, "SWITCH", plan_nothing),
        record_type<BackupEnd>(backup_end, "BACKUP_END", plan_nothing),
        barrier_record_type<ParameterChange, redo_parameter_change>(parameter_change,
                                                                    "PARAMETER_CHANGE"),
        record_type<RestorePoint>(restore_point, "RESTORE_POINT", plan_nothing),
        cluster_record_type<FullPageWritesChange, redo_fpw_change>(fpw_change, "FPW_CHANGE"),
        barrier_record_type<EndOfRecovery, redo_end_of_recovery>(end_of_recovery,
                                                                 "END_OF_RECOVERY"),
        record_type<NoFields>(fpi_for_hint, "FPI_FOR_HINT", plan_page_images),
        record_type<NoFields>(fpi, "FPI", plan_page_images),
        record_type<OverwriteContrecord>(overwrite_contrecord, "OVERWRITE_CONTRECORD",
                                         plan_nothing),
        record_type<CheckpointRedo>(checkpoint_redo, "CHECKPOINT_REDO", plan_nothing,
                                    PgVersion::v17),
    };
    return types;
}

}  // namespace walkit
