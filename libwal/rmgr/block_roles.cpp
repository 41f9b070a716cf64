#include "libwal/rmgr/block_roles.h"

#include "heapfile/base/error.h"

namespace walkit {

void plan_block(const Record& record, const BlockRef& ref, const BlockRole& role, Plan& plan) {
    using Use = BlockRole::Use;
    if (role.use == Use::none) {
        throw DataError("block reference {} has no meaning in this record", ref.id);
    }
    if (ref.will_init != (role.use == Use::build)) {
        throw DataError("block reference {} {} be marked as initialising its page", ref.id,
                        ref.will_init ? "must not" : "must");
    }
    if (role.use == Use::image && !(ref.has_image() && ref.apply_image)) {
        throw DataError("block reference {} lacks its page image", ref.id);
    }
    plan.change(record, ref, role.redo, role.gate);
}

void plan_blocks(const Record& record, Plan& plan, std::initializer_list<BlockRole> roles) {
    std::uint8_t id = 0;
    for (const BlockRole& role : roles) {
        if (role.use != BlockRole::Use::none && !role.is_optional) {
            record.block(id);
        }
        ++id;
    }
    for (const BlockRef& ref : record.blocks) {
        plan_block(record, ref, ref.id < roles.size() ? roles.begin()[ref.id] : BlockRole{}, plan);
    }
}

}  // namespace walkit
