#include "heapfile/base/cursor.h"
#include "heapfile/heap/tuple.h"
#include "heapfile/page/items.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/sequence/sequence_records.h"

namespace walkit {

SequenceLog SequenceLog::decode(const Record& record) {
    Cursor in(record.main_data);
    return {in.read<Locator>(), in.read_rest()};
}

ByteVector SequenceLog::encode() const {
    ByteVector main_data;
    append_value(main_data, locator);
    append(main_data, tuple);
    return main_data;
}

void SequenceLog::fill(Page page) const {
    page.init(sizeof sequence_page_magic);
    page.set(page.special(), sequence_page_magic);
    append_item(page, tuple);
}

void SequenceLog::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("rel ", locator);
}

void SequenceLog::write_fields(JsonWriter& json) const {
    Cursor columns(TupleView(tuple).column_data());
    json.field("relation", locator);
    json.field("last_value", columns.read<std::int64_t>());
    columns.skip(sizeof(std::int64_t));  // How many values are logged ahead.
    json.field("is_called", columns.read_bool());
}

namespace {

void redo_sequence_log(const Record& record, const BlockRef& /*ref*/, Page page) {
    SequenceLog::decode(record).fill(page);
}

void plan_sequence_log(const Record& record, Plan& plan) {
    SequenceLog::decode(record);
    plan.change(record, record.block(0), redo_sequence_log);
}

}  // namespace

RecordTypes sequence_record_types() {
    static constexpr std::array types{
        record_type<SequenceLog>(SequenceLog::opcode, "LOG", plan_sequence_log)};
    return types;
}

}  // namespace walkit
