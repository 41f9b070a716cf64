#include "libwal/recovery/relation_replay.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/redo/gate.h"
#include "libwal/redo/planned_batch.h"
#include "libwal/rmgr/database/database_records.h"
#include "libwal/rmgr/storage/storage_records.h"
#include "libwal/rmgr/transaction/transaction_records.h"
#include "libwal/rmgr/xlog/xlog_records.h"

namespace walkit {
namespace {

template <class T>
bool contains(PackedArray<T> elements, const T& wanted) {
    for (const T element : elements) {
        if (element == wanted) {
            return true;
        }
    }
    return false;
}

}  // namespace

RelationReplay::RelationReplay(DataDirectory& scratch, const Locator& locator,
                               std::optional<BlockNumber> only_block, PageStoreOptions options)
    : scratch_(&scratch),
      locator_(locator),
      only_block_(only_block),
      store_(scratch, pool_, std::move(options)),
      plan_(store_.lane_count()),
      chosen_(store_.lane_count()) {}

void RelationReplay::apply(std::span<const Record> records) {
    const RecordTypeIndex& types = RecordTypeIndex::of(scratch_->version());
    for (const Record& record : records) {
        if (concerns_relation(record)) {
            plan_record(types, record, plan_);
        } else if (record.blocks.empty()) {
            try {
                change_files(record);
            } catch (Error& error) {
                error.add_context(record_label(record));
                throw;
            }
        }
    }
    apply_planned();
}

bool RelationReplay::concerns_relation(const Record& record) const {
    return std::any_of(record.blocks.begin(), record.blocks.end(), [&](const BlockRef& ref) {
        return ref.locator == locator_ && (!only_block_ || ref.block == *only_block_);
    });
}

void RelationReplay::apply_planned() {
    for (std::size_t lane = 0; lane < plan_.lane_count(); ++lane) {
        chosen_[lane].clear();
        for (PageEffect effect : plan_.lane(lane)) {
            const PageId page = page_of(effect);
            if (only_block_) {
                effect.gate.free_space = FreeSpaceNote::none;
            }
            if (only_block_ ? page == PageId{locator_, Fork::main, *only_block_}
                            : page.locator == locator_) {
                chosen_[lane].push_back(effect);
            }
        }
        store_.lane(lane).apply(chosen_[lane]);
    }
    store_.collect_free_space_changes();
    plan_.clear();
}

void RelationReplay::change_files(const Record& record) {
    if (record.rmgr == RmgrId::storage) {
        change_storage(record);
    } else if (is_xlog_record(record, xlog_opcode::parameter_change)) {
        apply_planned();
        scratch_->control().settings = ParameterChange::decode(record).settings;
        store_.set_hints_logged(scratch_->control().hints_logged());
    } else if (loses_files(record)) {
        apply_planned();
        store_.drop_relation(locator_);
    }
}

void RelationReplay::change_storage(const Record& record) {
    if (record.opcode() == storage_opcode::create) {
        const auto create = StorageCreate::decode(record);
        if (create.locator == locator_ && !only_block_) {
            store_.create_fork(locator_, create.fork);
        }
    } else if (const auto cut = StorageTruncate::decode(record); cut.locator == locator_) {
        apply_planned();
        cut.apply(store_);
    }
}

bool RelationReplay::loses_files(const Record& record) const {
    if (ends_transaction(record)) {
        return contains(TransactionEnd::decode(record).dropped_relations, locator_);
    }
    if (record.rmgr != RmgrId::database || database_change(record) != DatabaseChange::drop) {
        return false;
    }
    const auto drop = DatabaseDrop::decode(record);
    return drop.database == locator_.database && contains(drop.tablespaces, locator_.tablespace);
}

std::optional<MissingPage> RelationReplay::finish() {
    store_.sync();
    return store_.first_missing_page();
}

}  // namespace walkit
