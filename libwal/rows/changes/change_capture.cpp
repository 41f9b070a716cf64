#include "libwal/rows/changes/change_capture.h"

#include "libwal/redo/gate.h"
#include "libwal/rmgr/storage/storage_records.h"

namespace walkit {
namespace {

DataDirectory directory_for_capture(ClusterOverlay& overlay, const DataDirectory& stored,
                                    bool uses_stored_pages) {
    overlay.set_replaying(true);
    // No transaction's state is replayed, and a running server may be removing these files.
    overlay.mount(stored.path("pg_twophase"), "");
    if (!uses_stored_pages) {
        overlay.mount(stored.path("base"), "");
        overlay.mount(stored.path("pg_tblspc"), "");
    }
    return {overlay, stored.root()};
}

}  // namespace

ChangeCapture::ChangeCapture(const DataDirectory& stored, const Checkpoint& start,
                             bool uses_stored_pages, std::uint64_t memory, WorkerPool& pool,
                             ChangeQueue& queue, ChangeToast& toast, Hooks hooks)
    : pool_(&pool),
      queue_(&queue),
      toast_(&toast),
      hooks_(std::move(hooks)),
      overlay_(stored, {.all = true}, OutsideLinks::follow, memory / 4),
      directory_(directory_for_capture(overlay_, stored, uses_stored_pages)),
      store_(directory_, pool,
             {.cache_bytes = memory - memory / 4,
              .watch = std::bind_front(&ChangeCapture::watch, this),
              .lose_page = [](const LostPage& /*lost*/) {}}),
      cluster_(directory_, store_, start),
      catches_(store_.lane_count()) {}

void ChangeCapture::choose_files(const NameHistory& names, const TableSelection& selection) {
    names_ = &names;
    selection_ = &selection;
    uses_.clear();
    for (const NamedFile& file : names.files()) {
        FileUse& use = uses_[file.locator];
        const bool is_toast = file.kind == RelationKind::toast_table;
        if (!file.is_catalog && (is_toast || file.kind == RelationKind::table) &&
            selection.may_allow(file.database, is_toast ? file.toast_owner : file.relation)) {
            use = is_toast ? FileUse::toast : FileUse::rows;
        }
    }
}

ChangeCapture::FileUse ChangeCapture::use_of(const Locator& file) const {
    if (const auto known = uses_.find(file); known != uses_.end()) {
        return known->second;
    }
    // Its changes cannot be read, but they must be counted.
    const bool may_be_wanted = file.relation >= first_user_oid && file.database != Oid::invalid &&
                               selection_->allows_database(file.database) &&
                               !selection_->names_tables();
    return may_be_wanted ? FileUse::rows : FileUse::none;
}

ReplayEnd ChangeCapture::run(const Log& log, ScanRange range) {
    return replay_log(log, range, *pool_, store_, cluster_, *this, this);
}

ReplayScope::Choice ChangeCapture::choose(const Record& record) const {
    const bool may_change_table =
        record.rmgr == RmgrId::heap || record.rmgr == RmgrId::heap2 || record.rmgr == RmgrId::xlog;
    return may_change_table && !record.blocks.empty() &&
                   use_of(record.blocks.front().locator) != FileUse::none
               ? Choice::replay
               : Choice::skip;
}

bool ChangeCapture::keeps(PageEffect& effect) const {
    effect.gate.free_space = FreeSpaceNote::none;
    return page_of(effect).fork == Fork::main;
}

void ChangeCapture::watch(std::size_t lane, const PageEffect& effect, PageView page) {
    const Record& record = *effect.record;
    const RowEffects effects = RowEffects::of(record);
    Catch& caught = catches_[lane];
    const auto add = [&](std::optional<TupleView> tuple) {
        const Bytes bytes = tuple ? tuple->bytes() : Bytes();
        caught.items.push_back({&record, effect.ref->block,
                                static_cast<std::uint32_t>(caught.bytes.size()),
                                static_cast<std::uint32_t>(bytes.size())});
        append(caught.bytes, bytes);
    };
    // Each block that a record names gives all its items or none, so that the join stays in step.
    const std::size_t before = caught.items.size();
    try {
        if (effects.old_block != nullptr && effects.old_block->block == effect.ref->block) {
            add(effects.find_old(page));
        }
        for (std::size_t index = 0;
             index < effects.new_count && effects.new_block->block == effect.ref->block; ++index) {
            add(effects.find_new(record, index, page));
        }
    } catch (const DataError&) {
        caught.items.resize(before);
        throw;
    }
}

Bytes ChangeCapture::take(const Record& record, const BlockRef& ref) {
    Catch& caught = catches_[Plan::lane_of(ref.locator, Fork::main, ref.block, catches_.size())];
    if (caught.taken == caught.items.size() || caught.items[caught.taken].record != &record ||
        caught.items[caught.taken].block != ref.block) {
        return {};
    }
    const Catch::Item& item = caught.items[caught.taken++];
    return Bytes(caught.bytes).subspan(item.offset, item.size);
}

/// Without a page, a new row can still be had from a record that holds all of it.
Bytes ChangeCapture::rebuild_from_record(const Record& record, std::size_t index) {
    if (logged_.empty()) {
        logged_ = logged_new_tuples(record);
    }
    if (index >= logged_.size() || logged_[index].body.size() > page_size) {
        return {};
    }
    const LoggedTuple& logged = logged_[index];
    rebuilt_.assign(tuple_header_size, 0);
    append(rebuilt_, logged.body);
    const Tuple tuple(rebuilt_);
    tuple.set_xmin(record.xid);
    tuple.set_infomask(logged.infomask);
    tuple.set_infomask2(logged.infomask2);
    tuple.set_header_length(logged.header_length);
    return rebuilt_;
}

void ChangeCapture::join(const Record& record, const RowEffects& effects) {
    const FileUse use = use_of(record.blocks.front().locator);
    if (effects.moves_partition) {
        movers_.of(record.xid);
    }
    if (use == FileUse::none) {
        keep_trace_of_move(record, effects);
        return;
    }
    const Bytes old_tuple =
        effects.old_block != nullptr ? take(record, *effects.old_block) : Bytes();
    if (effects.new_block == nullptr) {
        keep(record, effects, use, old_tuple, {});
    }
    logged_.clear();
    for (std::size_t index = 0; index < effects.new_count; ++index) {
        const Bytes new_tuple = take(record, *effects.new_block);
        keep(record, effects, use, old_tuple,
             new_tuple.empty() ? rebuild_from_record(record, index) : new_tuple);
    }
}

void ChangeCapture::keep(const Record& record, const RowEffects& effects, FileUse use,
                         Bytes old_tuple, Bytes new_tuple) {
    const Locator& file = effects.file();
    if (use == FileUse::toast) {
        if (const Bytes tuple = effects.action == RowAction::remove ? old_tuple : new_tuple;
            !tuple.empty()) {
            toast_->keep(file, record.lsn, ToastChunk::decode(TupleView(tuple)));
        }
        return;
    }
    if (writers_ && !writers_->contains(record.xid)) {
        if (!old_tuple.empty() && writers_->contains(TupleView(old_tuple).xmin())) {
            overwritten_.emplace(file, TupleView(old_tuple).xmin());
        }
        return;
    }
    if (!keeps_rows_) {
        return;
    }
    for (const Bytes tuple : {old_tuple, new_tuple}) {
        has_met_toast_ =
            has_met_toast_ || (!tuple.empty() && TupleView(tuple).has(infomask::has_external));
    }
    const ChangeKind kind = effects.action == RowAction::insert   ? ChangeKind::insert
                            : effects.action == RowAction::update ? ChangeKind::update
                                                                  : ChangeKind::remove;
    queue_->add({record.lsn, file, record.xid, static_cast<std::uint16_t>(old_tuple.size()),
                 static_cast<std::uint16_t>(new_tuple.size()), kind, effects.moves_partition},
                old_tuple, new_tuple);
}

/// A selected partition may have only one half of a move. The other is queued without its tuple, so
/// that the two can be paired.
void ChangeCapture::keep_trace_of_move(const Record& record, const RowEffects& effects) {
    if ((effects.moves_partition ||
         (effects.action == RowAction::insert && movers_.all().contains(record.xid))) &&
        effects.file().relation >= first_user_oid && effects.file().database != Oid::invalid &&
        selection_->allows_database(effects.file().database)) {
        keep(record, effects, FileUse::rows, {}, {});
    }
}

void ChangeCapture::note_storage(const Record& record) {
    if (record.opcode() == storage_opcode::create) {
        if (const Locator file = StorageCreate::decode(record).locator;
            use_of(file) == FileUse::rows) {
            creators_[file] = record.xid;
        }
        return;
    }
    const auto cut = StorageTruncate::decode(record);
    const auto creator = creators_.find(cut.locator);
    const NamedFile* named = names_->find(cut.locator, record.lsn);
    if (cut.blocks == 0 && creator != creators_.end() && creator->second == record.xid &&
        record.xid != Xid::invalid && named != nullptr && keeps_rows_) {
        queue_->add({.lsn = record.lsn,
                     .file = {{}, named->database, named->relation},
                     .writer = record.xid,
                     .kind = ChangeKind::truncate},
                    {}, {});
    }
}

void ChangeCapture::after_records(std::span<const Record> records) {
    for (const Record& record : records) {
        try {
            if (record.rmgr == RmgrId::heap || record.rmgr == RmgrId::heap2) {
                if (const RowEffects effects = RowEffects::of(record);
                    effects.action != RowAction::none) {
                    join(record, effects);
                }
            } else if (ends_transaction(record)) {
                hooks_.end_transaction(record);
                if (!movers_.all().empty()) {
                    movers_.take(TransactionEnd::decode(record),
                                 [](Xid /*xid*/, std::monostate /*nothing*/) {});
                }
            } else if (prepares_transaction(record)) {
                queue_->note_prepared(TransactionPrepare::decode(record).state);
            } else if (marks_restart(record)) {
                queue_->restart();
            } else if (record.rmgr == RmgrId::storage) {
                note_storage(record);
            }
        } catch (DataError& error) {
            error.add_context(record_label(record));
            throw;
        }
    }
}

bool ChangeCapture::after_window(const Record& last, std::size_t /*record_count*/) {
    for (Catch& caught : catches_) {
        caught.items.clear();
        caught.bytes.clear();
        caught.taken = 0;
    }
    return hooks_.after_window(last);
}

}  // namespace walkit
