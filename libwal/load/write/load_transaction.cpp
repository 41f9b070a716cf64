#include "libwal/load/write/load_transaction.h"

#include "heapfile/base/error.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/cluster/commit_timestamps.h"
#include "heapfile/cluster/transaction_status.h"
#include "libwal/load/copy_command.h"
#include "libwal/load/target/cluster_checks.h"
#include "libwal/rmgr/standby/standby_locks.h"
#include "libwal/rmgr/storage/storage_records.h"
#include "libwal/rmgr/transaction/transaction_records.h"
#include "libwal/rmgr/xlog/xlog_records.h"
#include "libwal/rmgr/zero_page.h"

namespace walkit {
namespace {

LogWriterOptions continue_stopped_log(const DataDirectory& directory, bool archiving) {
    const ControlFile& control = directory.control();
    return {.directory = directory.path("pg_wal"),
            .format = {control.version, control.system_id, control.segment_size},
            .timeline = control.checkpoint.timeline,
            .last_record = control.checkpoint_lsn,
            .end = find_end_of_stopped_log(directory),
            .mark_ready = archiving};
}

/// The commit in pg_xact and pg_commit_ts. The pages are read at once, and written at flush.
class CommitStatus {
public:
    CommitStatus(const DataDirectory& directory, Xid xid, Timestamp time)
        : statuses_(directory), times_(directory) {
        if (TransactionLog::opens_page(xid)) {
            statuses_.pages().zero(TransactionLog::page_of(xid));
        }
        statuses_.set_status(xid, TransactionStatus::committed);
        if (directory.control().settings.track_commit_timestamp) {
            if (CommitTimestamps::opens_page(xid)) {
                times_.pages().zero(CommitTimestamps::page_of(xid));
            }
            times_.set(xid, time);
        }
    }

    void flush() {
        statuses_.pages().flush();
        times_.pages().flush();
    }

private:
    TransactionLog statuses_;
    CommitTimestamps times_;
};

}  // namespace

LoadTransaction::LoadTransaction(DataDirectory& directory, bool archiving)
    : directory_(directory),
      log_(directory.fs(), continue_stopped_log(directory, archiving)),
      start_(log_.next_record()),
      xid_(xid_of(directory.control().checkpoint.next_xid)),
      next_oid_(directory.control().checkpoint.next_oid) {
    if (!is_normal(xid_)) {
        throw DataError("pg_control gives the impossible next transaction id {}", xid_);
    }
    log_new_status_pages();
}

void LoadTransaction::log_new_status_pages() {
    const auto log_zero_page = [&](RmgrId rmgr, SlruPage page) {
        log_.append({.rmgr = rmgr,
                     .info = zero_page_opcode,
                     .main_data = ZeroPage{page}.encode(directory_.version())});
    };
    if (TransactionLog::opens_page(xid_)) {
        log_zero_page(RmgrId::clog, TransactionLog::page_of(xid_));
    }
    if (directory_.control().settings.track_commit_timestamp &&
        CommitTimestamps::opens_page(xid_)) {
        log_zero_page(RmgrId::commit_ts, CommitTimestamps::page_of(xid_));
    }
}

TableWriter& LoadTransaction::open_table(const TargetTable& table, RowLogging logging,
                                         bool freezes) {
    const ControlFile& control = directory_.control();
    const WritingRules rules{
        .version = control.version,
        .xid = xid_,
        .logging = table.is_unlogged ? RowLogging::none : logging,
        .hints_logged = control.hints_logged(),
        .for_logical_decoding = control.settings.wal_level == WalLevel::logical};
    TableWriter& writer = *tables_.emplace_back(
        std::make_unique<TableWriter>(directory_, table, rules, log_, next_oid_));
    // Without the lock, queries on a standby would see frozen rows before their commit.
    if (freezes && writer.is_logged() && table.oid != Oid::invalid &&
        control.settings.wal_level != WalLevel::minimal) {
        const StandbyLocks::Lock lock{xid_, table.locator.database, table.oid};
        log_.append(
            {.rmgr = RmgrId::standby,
             .info = StandbyLocks::opcode,
             .xid = xid_,
             .main_data = StandbyLocks{PackedArray<StandbyLocks::Lock>(bytes_of(lock))}.encode()});
        holds_locks_ = true;
    }
    return writer;
}

void LoadTransaction::log_undo(TableWriter& writer) {
    for (StagedFork* fork : writer.main_forks()) {
        for (const BlockNumber block : fork->replaced_blocks()) {
            const PageBuffer old = fork->read_old(block);
            const NewBlock image{.page = {fork->locator(), Fork::main, block}, .image = old.page()};
            log_.append({RmgrId::xlog, xlog_opcode::fpi, xid_, {&image, 1}});
        }
        const StorageTruncate cut{fork->old_block_count(), fork->locator(),
                                  StorageTruncate::main_fork | StorageTruncate::visibility_map |
                                      StorageTruncate::free_space_map};
        log_.append({.rmgr = RmgrId::storage,
                     .info = storage_opcode::truncate,
                     .xid = xid_,
                     .main_data = cut.encode()});
    }
}

void LoadTransaction::log_commit(Timestamp time) {
    const TransactionEnd::Encoded commit =
        TransactionEnd{.xid = xid_, .time = time, .held_exclusive_locks = holds_locks_}.encode();
    log_.append({.rmgr = RmgrId::transaction,
                 .info = commit.info,
                 .xid = xid_,
                 .main_data = commit.main_data});
}

Checkpoint LoadTransaction::log_checkpoint(Timestamp time) {
    Checkpoint checkpoint = directory_.control().checkpoint;
    checkpoint.redo = log_.next_record();
    checkpoint.previous_timeline = checkpoint.timeline;
    checkpoint.next_xid = successor(checkpoint.next_xid);
    checkpoint.next_oid = next_oid_;
    checkpoint.unix_time = to_unix_seconds(time);
    if (directory_.control().settings.track_commit_timestamp) {
        checkpoint.newest_commit_ts_xid = xid_;
        if (checkpoint.oldest_commit_ts_xid == Xid::invalid) {
            checkpoint.oldest_commit_ts_xid = xid_;
        }
    }
    log_.append({.rmgr = RmgrId::xlog,
                 .info = xlog_opcode::checkpoint_shutdown,
                 .main_data = checkpoint.encode(directory_.version())});
    return checkpoint;
}

void LoadTransaction::commit(LoadSummary& summary) {
    for (const auto& table : tables_) {
        table->finish(summary);
        if (!table->is_logged() && !table->table().is_unlogged) {
            log_undo(*table);
        }
    }
    const Timestamp time = current_time();
    log_commit(time);
    const Checkpoint checkpoint = log_checkpoint(time);
    CommitStatus status(directory_, xid_, time);

    for (const auto& table : tables_) {
        for (StagedFork* fork : table->all_forks()) {
            fork->sync();
        }
    }
    log_.prepare_sync();
    stop_if_interrupted();

    ControlFile& control = directory_.control();
    try {
        control.status = ClusterStatus::in_production;
        directory_.write_control();
        log_.sync();
        for (const auto& table : tables_) {
            for (StagedFork* fork : table->all_forks()) {
                fork->install();
            }
        }
        status.flush();
        control.status = ClusterStatus::shut_down;
        control.checkpoint_lsn = checkpoint.redo;
        control.checkpoint = checkpoint;
        control.unix_time = checkpoint.unix_time;
        directory_.write_control();
    } catch (const Error& error) {
        throw Error(
            "{}; the load was being committed: mend the cause and start the server, which will "
            "show all of the rows or none",
            error.what());
    }
    summary.wal_start = start_;
    summary.wal_end = log_.end();
}

}  // namespace walkit
