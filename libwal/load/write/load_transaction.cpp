#include "libwal/load/write/load_transaction.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/base/timestamp.h"
#include "heapfile/cluster/status/commit_timestamps.h"
#include "heapfile/cluster/status/transaction_status.h"
#include "heapfile/index/btree_page.h"
#include "heapfile/io/files.h"
#include "libwal/load/interruption.h"
#include "libwal/load/target/cluster_checks.h"
#include "libwal/rmgr/standby/standby_locks.h"
#include "libwal/rmgr/storage/storage_records.h"
#include "libwal/rmgr/transaction/transaction_records.h"
#include "libwal/rmgr/xlog/xlog_records.h"
#include "libwal/rmgr/zero_page.h"

namespace walkit {
namespace {

/// In a record's info: it makes or drops files, which pg_rewind must not overlook.
constexpr std::uint8_t special_relation_update = 0x01;

LogWriterOptions continue_stopped_log(const DataDirectory& directory, bool archiving) {
    const ControlFile& control = directory.control();
    return {.directory = directory.path("pg_wal"),
            .format = {control.version, control.system_id, control.segment_size},
            .timeline = control.checkpoint.timeline,
            .last_record = control.checkpoint_lsn,
            .end = find_end_of_stopped_log(directory),
            .mark_ready = archiving};
}

template <Plain T>
PackedArray<T> packed_view(std::span<const T> items) {
    return PackedArray<T>(Bytes(reinterpret_cast<const Byte*>(items.data()), items.size_bytes()));
}

/// The commits in pg_xact and pg_commit_ts. The pages are read at once, and written at flush.
class CommitStatus {
public:
    CommitStatus(const DataDirectory& directory, FullXid first, FullXid end,
                 const std::map<Xid, Timestamp>& times)
        : statuses_(directory), times_(directory) {
        for (FullXid full = first; full != end; full = successor(full)) {
            const Xid xid = xid_of(full);
            if (TransactionLog::opens_page(xid)) {
                statuses_.pages().zero(TransactionLog::page_of(xid));
            }
            statuses_.set_status(xid, TransactionStatus::committed);
            if (directory.control().settings.track_commit_timestamp) {
                if (CommitTimestamps::opens_page(xid)) {
                    times_.pages().zero(CommitTimestamps::page_of(xid));
                }
                times_.set(xid, times.at(xid));
            }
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

void store_counts(const CatalogRowFields& row, const RelationCounts& counts) {
    row.set("relpages", counts.pages);
    row.set("reltuples", static_cast<float>(counts.rows));
    for (const std::string_view column : {"relallvisible", "relallfrozen"}) {
        if (row.has(column)) {
            row.set(column, static_cast<std::uint32_t>(std::clamp<std::int64_t>(
                                row.get<std::uint32_t>(column) + counts.added_frozen_pages, 0,
                                counts.pages)));
        }
    }
}

}  // namespace

LoadTransaction::LoadTransaction(DataDirectory& directory, const Catalog* catalog, bool archiving,
                                 RowLogging logging)
    : directory_(directory),
      catalog_(catalog),
      logging_(logging),
      log_(directory.fs(), continue_stopped_log(directory, archiving)),
      staging_(directory),
      pages_(staging_, logging == RowLogging::none ? nullptr : &log_),
      start_(log_.next_record()),
      first_xid_(directory.control().checkpoint.next_xid),
      next_xid_(first_xid_),
      next_oid_(directory.control().checkpoint.next_oid),
      next_file_number_(next_oid_) {
    if (!is_normal(xid())) {
        throw DataError("pg_control gives the impossible next transaction id {}", xid());
    }
    start_transaction();
}

Xid LoadTransaction::start_transaction() {
    const Xid started = xid_of(std::exchange(next_xid_, successor(next_xid_)));
    const auto log_zero_page = [&](RmgrId rmgr, SlruPage page) {
        log_.append({.rmgr = rmgr,
                     .info = zero_page_opcode,
                     .main_data = ZeroPage{page}.encode(directory_.version())});
    };
    if (TransactionLog::opens_page(started)) {
        log_zero_page(RmgrId::clog, TransactionLog::page_of(started));
    }
    if (directory_.control().settings.track_commit_timestamp &&
        CommitTimestamps::opens_page(started)) {
        log_zero_page(RmgrId::commit_ts, CommitTimestamps::page_of(started));
    }
    return started;
}

WritingRules LoadTransaction::rules_for(bool is_unlogged) const {
    const ControlFile& control = directory_.control();
    return {.version = control.version,
            .xid = xid(),
            .logging = is_unlogged ? RowLogging::none : logging_,
            .hints_logged = control.hints_logged(),
            .for_logical_decoding = control.settings.wal_level == WalLevel::logical};
}

CatalogEditor& LoadTransaction::editor_for(const Relation& relation) {
    if (!editor_) {
        editor_.emplace(directory_, *catalog_, relation.database, pages_);
    }
    return *editor_;
}

LoadTransaction::ClassChange& LoadTransaction::change_of(const Relation& relation) {
    return class_changes_.try_emplace(relation.row.oid, ClassChange{&relation}).first->second;
}

void LoadTransaction::lock(const Relation& table) {
    if (directory_.control().settings.wal_level == WalLevel::minimal ||
        !locked_.insert(table.row.oid).second) {
        return;
    }
    const StandbyLocks::Lock held{xid(), table.database, table.row.oid};
    log_.append(
        {.rmgr = RmgrId::standby,
         .info = StandbyLocks::opcode,
         .xid = xid(),
         .main_data = StandbyLocks{PackedArray<StandbyLocks::Lock>(bytes_of(held))}.encode()});
}

Locator LoadTransaction::unused_locator(const Relation& relation) {
    Locator locator = *relation.locator;
    do {
        locator.relation = std::max(next_file_number_, first_user_oid);
        next_file_number_ = Oid{raw(locator.relation) + 1};
    } while (directory_.fs().exists(directory_.relation_path(locator)));
    return locator;
}

void LoadTransaction::log_creation(const Locator& locator, Fork fork, Xid creator) {
    log_.append({.rmgr = RmgrId::storage,
                 .info = storage_opcode::create | special_relation_update,
                 .xid = creator,
                 .main_data = StorageCreate{locator, fork}.encode()});
}

Lsn LoadTransaction::log_image(const PageId& id, PageView image, Xid writer) {
    const NewBlock block{.page = id, .image = image, .omit_hole = id.fork == Fork::main};
    log_.append({RmgrId::xlog, xlog_opcode::fpi, writer, {&block, 1}});
    return log_.end();
}

// The empty files exist only in the log, for the commit drops them.
void LoadTransaction::hide_until_commit(std::span<const Relation* const> relations) {
    const Xid hider = start_transaction();
    for (const Relation* relation : relations) {
        const Locator empty = unused_locator(*relation);
        log_creation(empty, Fork::main, hider);
        if (relation->row.kind == RelationKind::index) {
            PageBuffer buffer =
                staging_.fork(*relation->locator, Fork::main).read_old(btree_no_page);
            auto meta = metapage_data<BtreeMeta>(buffer.page());
            meta.root = meta.fast_root = btree_no_page;
            meta.level = meta.fast_level = 0;
            set_metapage_data(buffer.page(), meta);
            log_image({empty, Fork::main, btree_no_page}, buffer.page(), hider);
        }
        editor_for(*relation).update(
            CatalogEditor::Table::pg_class, relation->row.oid, hider,
            [&](const CatalogRowFields& row) { row.set("relfilenode", empty.relation); });
        change_of(*relation).file_number = relation->locator->relation;
        dropped_files_.push_back(empty);
    }
    log_commit(hider, relations, {});
}

void LoadTransaction::copy_init_fork(const Locator& from, const Locator& to) {
    StagedFork& original = staging_.fork(from, Fork::init);
    log_creation(to, Fork::init, xid());
    for (BlockNumber block{0}; raw(block) < original.old_block_count(); block = block + 1) {
        PageBuffer buffer = original.read_old(block);
        buffer.page().set_lsn(log_image({to, Fork::init, block}, buffer.page(), xid()));
        staging_.new_fork(to, Fork::init).write(block, buffer.bytes);
    }
}

StagedFork& LoadTransaction::replace_file(const Relation& index) {
    const Locator fresh = unused_locator(index);
    if (index.row.persistence == Persistence::unlogged) {
        copy_init_fork(*index.locator, fresh);
    } else {
        log_creation(fresh, Fork::main, xid());
    }
    change_of(index).file_number = fresh.relation;
    new_files_.push_back(fresh);
    dropped_files_.push_back(*index.locator);
    return staging_.new_fork(fresh, Fork::main);
}

void LoadTransaction::set_counts(const Relation& relation, const RelationCounts& counts) {
    change_of(relation).counts = counts;
}

void LoadTransaction::mark_invalid(const Relation& index) {
    editor_for(index).update(CatalogEditor::Table::pg_index, index.row.oid, xid(),
                             [](const CatalogRowFields& row) { row.set("indisvalid", Byte{0}); });
    change_of(index);
}

void LoadTransaction::apply_class_changes() {
    for (const auto& entry : class_changes_) {
        const ClassChange& change = entry.second;
        const auto edit = [&](const CatalogRowFields& row) {
            if (change.file_number) {
                row.set("relfilenode", *change.file_number);
            }
            if (change.counts) {
                store_counts(row, *change.counts);
            }
        };
        CatalogEditor& editor = editor_for(*change.relation);
        if (change.file_number) {
            editor.update(CatalogEditor::Table::pg_class, entry.first, xid(), edit);
        } else if (change.counts) {
            editor.overwrite(CatalogEditor::Table::pg_class, entry.first, xid(), edit);
        }
    }
}

void LoadTransaction::log_undo(StagedFork& fork) {
    for (const BlockNumber block : fork.replaced_blocks()) {
        log_image({fork.locator(), Fork::main, block}, fork.read_old(block).page(), xid());
    }
    const StorageTruncate cut{fork.old_block_count(), fork.locator(),
                              StorageTruncate::main_fork | StorageTruncate::visibility_map |
                                  StorageTruncate::free_space_map};
    log_.append({.rmgr = RmgrId::storage,
                 .info = storage_opcode::truncate,
                 .xid = xid(),
                 .main_data = cut.encode()});
}

void LoadTransaction::log_commit(Xid ending, std::span<const Relation* const> changed,
                                 std::span<const Locator> dropped) {
    TransactionEnd end{.xid = ending,
                       .time = commit_times_[ending] = current_time(),
                       .dropped_relations = packed_view(dropped),
                       .held_exclusive_locks = ending == xid() && !locked_.empty()};
    std::vector<Invalidation> messages;
    if (!changed.empty()) {
        const Oid database = changed.front()->database;
        for (const auto table : {CatalogEditor::Table::pg_class, CatalogEditor::Table::pg_index}) {
            messages.push_back({raw(InvalidationKind::catalog), {}, database, Oid{raw(table)}});
        }
        for (const Relation* relation : changed) {
            messages.push_back({raw(InvalidationKind::relcache), {}, database, relation->row.oid});
        }
        end.invalidations = {packed_view<Invalidation>(messages), false, database,
                             catalog_->find_database(database)->tablespace};
    }
    const TransactionEnd::Encoded encoded = end.encode();
    log_.append({.rmgr = RmgrId::transaction,
                 .info = static_cast<std::uint8_t>(encoded.info |
                                                   (dropped.empty() ? 0 : special_relation_update)),
                 .xid = ending,
                 .main_data = encoded.main_data});
}

Checkpoint LoadTransaction::log_checkpoint() {
    Checkpoint checkpoint = directory_.control().checkpoint;
    checkpoint.redo = log_.next_record();
    checkpoint.previous_timeline = checkpoint.timeline;
    checkpoint.next_xid = next_xid_;
    checkpoint.next_oid = std::max(next_oid_, next_file_number_);
    checkpoint.unix_time = to_unix_seconds(commit_times_.at(xid()));
    if (directory_.control().settings.track_commit_timestamp) {
        for (FullXid full = first_xid_; full != next_xid_; full = successor(full)) {
            checkpoint.newest_commit_ts_xid = xid_of(full);
        }
        if (checkpoint.oldest_commit_ts_xid == Xid::invalid) {
            checkpoint.oldest_commit_ts_xid = xid();
        }
    }
    log_.append({.rmgr = RmgrId::xlog,
                 .info = xlog_opcode::checkpoint_shutdown,
                 .main_data = checkpoint.encode(directory_.version())});
    return checkpoint;
}

void LoadTransaction::remove_dropped_files() {
    std::set<std::string> folders;
    for (const Locator& locator : dropped_files_) {
        for (const Fork fork : {Fork::init, Fork::free_space, Fork::main}) {
            if (ForkFile file(directory_, locator, fork, Access::read_write); file.exists()) {
                file.remove();
                folders.insert(parent_path(file.path()));
            }
        }
    }
    for (const std::string& folder : folders) {
        directory_.fs().sync_directory(folder);
    }
}

void LoadTransaction::commit(WorkerPool& pool, LoadSummary& summary) {
    apply_class_changes();
    const std::set<StagedFork*> edited = pages_.flush();
    const bool is_logged = logging_ != RowLogging::none;
    if (!is_logged) {
        undone_forks_.insert(undone_forks_.end(), edited.begin(), edited.end());
    }
    for (StagedFork* fork : undone_forks_) {
        log_undo(*fork);
    }
    std::vector<const Relation*> changed;
    changed.reserve(class_changes_.size());
    for (const auto& [oid, change] : class_changes_) {
        changed.push_back(change.relation);
    }
    log_commit(xid(), changed, is_logged ? dropped_files_ : new_files_);
    const Checkpoint checkpoint = log_checkpoint();
    CommitStatus status(directory_, first_xid_, next_xid_, commit_times_);

    staging_.sync(pool);
    log_.prepare_sync();
    stop_if_interrupted();

    ControlFile& control = directory_.control();
    try {
        control.status = ClusterStatus::in_production;
        directory_.write_control();
        log_.sync();
        staging_.install(pool);
        status.flush();
        if (is_logged) {
            remove_dropped_files();
        }
        control.status = ClusterStatus::shut_down;
        control.checkpoint_lsn = checkpoint.redo;
        control.checkpoint = checkpoint;
        control.unix_time = checkpoint.unix_time;
        directory_.write_control();
        if (!is_logged) {
            remove_dropped_files();
        }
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
