#include "libwal/rmgr/brin/brin_records.h"

namespace walkit {

BrinCreateIndex BrinCreateIndex::decode(const Record& record) {
    Cursor in(record.main_data);
    const BrinCreateIndex create{in.read<std::uint32_t>(), in.read<std::uint16_t>()};
    in.expect_end();
    return create;
}

void BrinCreateIndex::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put('v', version, " pagesPerRange ", pages_per_range);
}

void BrinCreateIndex::write_fields(JsonWriter& json) const {
    json.field("pages_per_range", pages_per_range);
    json.field("version", version);
}

BrinInsert BrinInsert::decode(const Record& record) {
    constexpr std::uint8_t update_opcode = 0x20;
    constexpr std::uint8_t new_page_bit = 0x80;
    Cursor in(record.main_data);
    BrinInsert insert;
    if ((record.opcode() & ~new_page_bit) == update_opcode) {
        insert.old_offset = in.read<OffsetNumber>();
        in.align(4);
    }
    insert.heap_block = in.read<BlockNumber>();
    insert.pages_per_range = in.read<std::uint32_t>();
    insert.offset = in.read<OffsetNumber>();
    insert.is_new_page = (record.opcode() & new_page_bit) != 0;
    in.expect_end();
    return insert;
}

void BrinInsert::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("heapBlk ", heap_block, " pagesPerRange ", pages_per_range);
    if (old_offset) {
        out.put(" old offnum ", *old_offset, ", new");
    }
    out.put(" offnum ", offset);
}

void BrinInsert::write_fields(JsonWriter& json) const {
    json.field("heap_block", heap_block);
    json.field("pages_per_range", pages_per_range);
    json.field("offset", offset);
    if (old_offset) {
        json.field("old_offset", old_offset);
    }
}

BrinSamePageUpdate BrinSamePageUpdate::decode(const Record& record) {
    Cursor in(record.main_data);
    const BrinSamePageUpdate update{in.read<OffsetNumber>()};
    in.expect_end();
    return update;
}

void BrinSamePageUpdate::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("offnum ", offset);
}

void BrinSamePageUpdate::write_fields(JsonWriter& json) const {
    json.field("offset", offset);
}

BrinExtendRangeMap BrinExtendRangeMap::decode(const Record& record) {
    Cursor in(record.main_data);
    const BrinExtendRangeMap extend{in.read<BlockNumber>()};
    in.expect_end();
    return extend;
}

void BrinExtendRangeMap::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("targetBlk ", block);
}

void BrinExtendRangeMap::write_fields(JsonWriter& json) const {
    json.field("block", block);
}

BrinDesummarize BrinDesummarize::decode(const Record& record) {
    Cursor in(record.main_data);
    const BrinDesummarize desummarize{in.read<std::uint32_t>(), in.read<BlockNumber>(),
                                      in.read<OffsetNumber>()};
    in.expect_end();
    return desummarize;
}

void BrinDesummarize::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("pagesPerRange ", pages_per_range, ", heapBlk ", heap_block, ", page offset ", offset);
}

void BrinDesummarize::write_fields(JsonWriter& json) const {
    json.field("heap_block", heap_block);
    json.field("pages_per_range", pages_per_range);
    json.field("offset", offset);
}

}  // namespace walkit
