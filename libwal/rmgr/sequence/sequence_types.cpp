// The Sequence manager. Its one record holds the sequence's only tuple, which makes the whole page.
#include "heapfile/base/cursor.h"
#include "heapfile/heap/tuple.h"
#include "heapfile/page/items.h"
#include "libwal/rmgr/registry.h"

namespace walkit {
namespace {

constexpr std::uint32_t sequence_page_magic = 0x1717;

struct SequenceLog {
    Locator locator;
    Bytes tuple;

    static SequenceLog decode(const Record& record) {
        Cursor in(record.main_data);
        return {in.read<Locator>(), in.read_rest()};
    }

    void describe(const Record& /*record*/, TextBuffer& out) const { out.put("rel ", locator); }

    void write_fields(JsonWriter& json) const {
        Cursor columns(TupleView(tuple).column_data());
        json.field("relation", locator);
        json.field("last_value", columns.read<std::int64_t>());
        columns.skip(sizeof(std::int64_t));  // How many values are logged ahead.
        json.field("is_called", columns.read_bool());
    }
};

void redo_sequence_log(const Record& record, const BlockRef& /*ref*/, Page page) {
    page.init(sizeof sequence_page_magic);
    page.set(page.special(), sequence_page_magic);
    append_item(page, SequenceLog::decode(record).tuple);
}

void plan_sequence_log(const Record& record, Plan& plan) {
    plan.change(record, record.block(0), redo_sequence_log);
}

}  // namespace

RecordTypes sequence_record_types() {
    static constexpr std::array types{record_type<SequenceLog>(0x00, "LOG", plan_sequence_log)};
    return types;
}

}  // namespace walkit
