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
    if (records_.empty()) {
        return;
    }
    const RecordTypeIndex& types = RecordTypeIndex::of(records_.front().version);
    std::size_t effects_seen = 0;
    for (const Record& record : batch_.records()) {
        try {
            plan_record(types, record, plan_);
        } catch (...) {
            refuse_from(record, std::current_exception());
            return;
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
    }
}

void PlannedBatch::refuse_from(const Record& record, std::exception_ptr reason) {
    records_ = {records_.data(), &record};
    refusal_ = std::move(reason);
    std::erase_if(barriers_, [&](const Barrier& barrier) {
        return plan_.cluster_effects()[barrier.effect].record >= &record;
    });
}

}  // namespace walkit
