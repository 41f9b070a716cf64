#include "libwal/redo/planned_batch.h"

#include "heapfile/base/error.h"

namespace walkit {
namespace {

[[noreturn]] void throw_cannot_redo(const Record& record) {
    if (record.rmgr >= RmgrId::first_custom) {
        throw Error(
            "the record at {} belongs to an extension's resource manager, id {}; only a "
            "server with that extension can replay it",
            record.lsn, raw(record.rmgr));
    }
    throw DataError("{}: PostgreSQL {} has no such record type", record_label(record),
                    record.version);
}

}  // namespace

void plan_record(const RecordTypeIndex& types, const Record& record, Plan& plan) {
    const RecordType* const type = types.find(record);
    if (type == nullptr) [[unlikely]] {
        throw_cannot_redo(record);
    }
    try {
        type->plan(record, plan);
    } catch (Error& error) {
        error.add_context(record_label(record));
        throw;
    }
}

void PlannedBatch::make_plan() {
    records_ = batch_.records();
    plan_.clear();
    barriers_.clear();
    landmarks_.clear();
    newest_xid_ = Xid::invalid;
    refusal_ = nullptr;
    is_last_ = false;
    if (!records_.empty()) {
        plan_records();
    }
    for (std::size_t lane = 0; lane < kept_.size(); ++lane) {
        kept_[lane].clear();
        for (PageEffect effect : plan_.lane(lane)) {
            if (scope_->keeps(effect)) {
                kept_[lane].push_back(effect);
            }
        }
    }
}

void PlannedBatch::plan_records() {
    using enum ReplayScope::Choice;
    const RecordTypeIndex& types = RecordTypeIndex::of(records_.front().version);
    std::size_t effects_seen = 0;
    for (const Record& record : batch_.records()) {
        ReplayScope::Choice choice = replay;
        try {
            choice = scope_ != nullptr ? scope_->choose(record) : replay;
            if (choice == replay || choice == stop_after) {
                plan_record(types, record, plan_);
            }
        } catch (...) {
            refuse_from(record, std::current_exception());
            return;
        }
        if (choice >= stop_before) [[unlikely]] {
            is_last_ = true;
            records_ = {records_.data(), &record + (choice == stop_before ? 0 : 1)};
            if (choice == stop_before) {
                return;
            }
        }
        if (precedes(newest_xid_, record.xid)) {
            newest_xid_ = record.xid;
        }
        if (is_landmark(record)) [[unlikely]] {
            landmarks_.push_back(&record);
        }
        for (; effects_seen < plan_.cluster_effects().size(); ++effects_seen) {
            if (plan_.cluster_effects()[effects_seen].is_barrier) {
                barriers_.push_back({effects_seen, newest_xid_});
            }
        }
        if (is_last_) {
            return;
        }
    }
}

void PlannedBatch::refuse_from(const Record& record, std::exception_ptr reason) {
    records_ = {records_.data(), &record};
    refusal_ = std::move(reason);
    is_last_ = false;
    std::erase_if(barriers_, [&](const Barrier& barrier) {
        return plan_.cluster_effects()[barrier.effect].record >= &record;
    });
}

}  // namespace walkit
