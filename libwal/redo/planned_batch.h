// A batch of records together with the effects that they will have.
#pragma once

#include "libwal/log/record_batch.h"
#include "libwal/redo/replay_scope.h"
#include "libwal/rmgr/registry.h"

namespace walkit {

/// Adds one record's effects. Throws, naming the record, if it is malformed or cannot be redone.
void plan_record(const RecordTypeIndex& types, const Record& record, Plan& plan);

/// Whether recovery itself must see the record before it is applied: it may bear on timelines, on
/// consistency, or on where files are written.
inline bool is_landmark(const Record& record) {
    return (record.rmgr == RmgrId::xlog && record.blocks.empty()) ||
           record.rmgr == RmgrId::tablespace;
}

class alignas(cache_line) PlannedBatch {
public:
    struct Barrier {
        std::size_t effect;  ///< Its place among the plan's cluster effects.
        Xid newest_xid;      ///< Of the batch's records up to this one.
    };

    /// Without a scope, all of every record is planned.
    PlannedBatch(std::size_t lanes, const ReplayScope* scope)
        : scope_(scope),
          plan_(lanes),
          kept_(scope != nullptr && scope->sifts_effects() ? lanes : 0) {}

    RecordBatch& batch() { return batch_; }
    /// Plans the batch's records up to the first that cannot be; never throws.
    void make_plan();
    /// Drops a record of this batch and all after it, for the reason given.
    void refuse_from(const Record& record, std::exception_ptr reason);

    /// The records that can be replayed. The plan may hold effects of later ones.
    std::span<const Record> records() const { return records_; }
    std::span<const PageEffect> page_effects(std::size_t lane) const {
        return kept_.empty() ? plan_.lane(lane) : std::span(kept_[lane]);
    }
    std::span<const ClusterEffect> cluster_effects() const { return plan_.cluster_effects(); }
    std::span<const Barrier> barriers() const { return barriers_; }
    std::span<const Record* const> landmarks() const { return landmarks_; }
    Xid newest_xid() const { return newest_xid_; }
    std::exception_ptr refusal() const { return refusal_; }
    /// Whether the scope ends replay after these records.
    bool is_last() const { return is_last_; }

private:
    void plan_records();

    const ReplayScope* scope_;
    RecordBatch batch_;
    Plan plan_;
    std::vector<std::vector<PageEffect>> kept_;
    std::span<const Record> records_;
    std::vector<Barrier> barriers_;
    std::vector<const Record*> landmarks_;
    Xid newest_xid_{};
    std::exception_ptr refusal_;
    bool is_last_ = false;
};

}  // namespace walkit
