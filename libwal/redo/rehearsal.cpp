#include "libwal/redo/rehearsal.h"

#include "heapfile/base/error.h"
#include "libwal/redo/gate.h"

namespace walkit {
namespace {

/// The reader has checked such an image's length and hole, so nothing can go wrong.
bool is_plain_copy(const PageEffect& effect) {
    const BlockRef& ref = *effect.ref;
    return ref.apply_image && ref.compression == ImageCompression::none && !ref.will_init &&
           !effect.gate.redo_after_image;
}

}  // namespace

void Rehearsal::rehearse(const Record& record) {
    const RecordTypeIndex& types = RecordTypeIndex::of(record.version);
    plan_.clear();
    plan_record(types, record, plan_);
    for (const PageEffect& effect : plan_.lane(0)) {
        try {
            if (effect.ref->block == BlockNumber::invalid) {
                throw DataError("no relation has such a block");
            }
            if (is_plain_copy(effect)) {
                continue;
            }
            if (replaces_page(effect)) {
                pass_gate(effect, page_.page(), false);
            } else if (effect.redo != nullptr && effect.ref->fork == Fork::main) {
                read_edit(*types.find(record), effect);
            }
        } catch (DataError& error) {
            error.add_context(fmt::format("{}, on {}", record_label(record), page_of(effect)));
            throw;
        }
    }
}

void Rehearsal::read_edit(const RecordType& type, const PageEffect& effect) {
    if (type.read_block_data != nullptr) {
        type.read_block_data(*effect.record, *effect.ref);
    } else if (!effect.ref->data.empty()) {
        // The fields of the other types take in the lists that they keep in block data.
        fields_.clear();
        JsonWriter json(fields_);
        json.begin_object();
        type.write_fields(*effect.record, json);
    }
}

}  // namespace walkit
