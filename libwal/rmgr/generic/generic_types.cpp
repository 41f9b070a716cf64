// Generic records, which extensions such as bloom write: for each page, the bytes that changed.
#include "heapfile/base/cursor.h"
#include "libwal/rmgr/block_roles.h"
#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

struct GenericFragment {
    std::uint16_t position;
    Bytes content;

    static GenericFragment read(Cursor& in) {
        const auto position = in.read<std::uint16_t>();
        return {position, in.read_bytes(in.read<std::uint16_t>())};
    }
};

struct GenericChange {
    const Record* source;

    static GenericChange decode(const Record& record) { return {&record}; }

    // pg_waldump looks for fragments in the main data, where the server never puts any.
    static void describe(const Record& record, TextBuffer& out) {
        for (Cursor in(record.main_data); !in.at_end();) {
            const GenericFragment fragment = GenericFragment::read(in);
            out.put("offset ", fragment.position, ", length ", fragment.content.size(),
                    in.at_end() ? "" : "; ");
        }
    }

    void write_fields(JsonWriter& json) const {
        json.begin_array("fragments");
        for (const BlockRef& ref : source->blocks) {
            for (Cursor in(ref.data); !in.at_end();) {
                const GenericFragment fragment = GenericFragment::read(in);
                json.begin_object();
                json.field("block_id", ref.id);
                json.field("position", fragment.position);
                json.field("length", fragment.content.size());
                json.end_object();
            }
        }
        json.end_array();
    }
};

void apply_fragments(const Record& /*record*/, const BlockRef& ref, Page page) {
    for (Cursor in(ref.data); !in.at_end();) {
        const GenericFragment fragment = GenericFragment::read(in);
        page.write(fragment.position, fragment.content);
    }
    // The fragments leave out the hole, which the primary zeroed.
    page.require_sound_bounds();
    std::memset(page.data() + page.lower(), 0, page.hole_size());
}

void plan_generic(const Record& record, Plan& plan) {
    constexpr BlockRole page = BlockRole::edit(apply_fragments).if_present();
    plan_blocks(record, plan, {page, page, page, page});
}

}  // namespace

RecordTypes generic_record_types() {
    static constexpr std::array types{record_type<GenericChange>(0x00, "Generic", plan_generic)};
    return types;
}

}  // namespace walkit
