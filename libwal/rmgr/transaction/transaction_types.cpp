#include "libwal/rmgr/cluster_state.h"
#include "libwal/rmgr/main_data.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/transaction/transaction_records.h"

namespace walkit {
namespace {

void redo_transaction_end(const TransactionEnd& end, const Record& record, ClusterState& state) {
    const TransactionStatus status =
        end.is_commit ? TransactionStatus::committed : TransactionStatus::aborted;
    state.note_xid(end.xid);
    state.transactions().set_status(end.xid, status);
    for (const Xid subtransaction : end.subtransactions) {
        state.note_xid(subtransaction);
        state.transactions().set_status(subtransaction, status);
    }
    state.last_commit_time = end.time;
    if (end.is_commit) {
        state.record_commit_time(end.xid, end.subtransactions,
                                 end.origin ? end.origin->time : end.time, record.origin);
    }
    if (end.origin && (end.is_commit || record.version >= PgVersion::v14)) {
        state.origins().advance(end.origin->id, end.origin->lsn);
    }
    if (end.is_prepared) {
        state.prepared().remove(widen(end.xid, state.counters().next_xid));
    }
    for (const Locator locator : end.dropped_relations) {
        state.storage().drop_relation(locator);
    }
}

void plan_transaction_end(const Record& record, Plan& plan) {
    constexpr ClusterRedo redo = decode_and_redo<TransactionEnd, redo_transaction_end>;
    const TransactionEnd end = TransactionEnd::decode(record);
    if (!is_normal(end.xid)) {
        throw DataError("it ends transaction {}, which cannot be one", end.xid);
    }
    if (end.dropped_relations.empty()) {
        plan.change_cluster(record, redo);
    } else {
        plan.barrier(record, redo);
    }
}

void redo_prepare(const TransactionPrepare& prepare, const Record& record, ClusterState& state) {
    state.note_xid(prepare.state.xid);
    for (const Xid subtransaction : prepare.state.subtransactions) {
        state.note_xid(subtransaction);
    }
    state.prepared().add(widen(prepare.state.xid, state.counters().next_xid), record.main_data,
                         record.end_lsn);
    if (prepare.origin) {
        state.origins().advance(prepare.origin->id, prepare.origin->lsn);
    }
}

}  // namespace

RecordTypes transaction_record_types() {
    namespace opcode = transaction_opcode;
    static constexpr std::array types{
        record_type<TransactionEnd>(opcode::commit, "COMMIT", plan_transaction_end),
        cluster_record_type<TransactionPrepare, redo_prepare>(opcode::prepare, "PREPARE"),
        record_type<TransactionEnd>(opcode::abort, "ABORT", plan_transaction_end),
        record_type<TransactionEnd>(opcode::commit_prepared, "COMMIT_PREPARED",
                                    plan_transaction_end),
        record_type<TransactionEnd>(opcode::abort_prepared, "ABORT_PREPARED", plan_transaction_end),
        record_type<TransactionAssignment>(opcode::assignment, "ASSIGNMENT", plan_nothing),
        record_type<TransactionInvalidation>(opcode::invalidation, "INVALIDATION", plan_nothing,
                                             PgVersion::v14),
    };
    return types;
}

}  // namespace walkit
