#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/spgist/spgist_records.h"
#include "libwal/rmgr/spgist/spgist_redo.h"

namespace walkit {

RecordTypes spgist_record_types() {
    static constexpr std::array types{
        record_type<SpgistAddLeaf>(0x10, "ADD_LEAF", plan_spgist_add_leaf),
        record_type<SpgistMoveLeaves>(0x20, "MOVE_LEAFS", plan_spgist_move_leaves),
        record_type<SpgistAddNode>(0x30, "ADD_NODE", plan_spgist_add_node),
        record_type<SpgistSplitTuple>(0x40, "SPLIT_TUPLE", plan_spgist_split_tuple),
        record_type<SpgistPickSplit>(0x50, "PICKSPLIT", plan_spgist_pick_split),
        record_type<SpgistVacuumLeaf>(0x60, "VACUUM_LEAF", plan_spgist_vacuum_leaf),
        record_type<SpgistVacuumRoot>(0x70, "VACUUM_ROOT", plan_spgist_vacuum_root),
        record_type<SpgistVacuumRedirect>(0x80, "VACUUM_REDIRECT", plan_spgist_vacuum_redirect),
    };
    return types;
}

}  // namespace walkit
