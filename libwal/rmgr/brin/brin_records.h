// The records of BRIN indexes.
#pragma once

#include "libwal/rmgr/index_fields.h"

namespace walkit {

struct BrinCreateIndex {
    std::uint32_t pages_per_range;
    std::uint16_t version;

    static BrinCreateIndex decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// INSERT, or UPDATE of a summary that moves to another page. Blocks: 0 the page, with the
/// summary; 1 the range map page; 2 the page that had the old summary.
struct BrinInsert {
    std::optional<OffsetNumber> old_offset;
    BlockNumber heap_block{};
    std::uint32_t pages_per_range = 0;
    OffsetNumber offset = 0;
    bool is_new_page = false;

    static BrinInsert decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct BrinSamePageUpdate {
    OffsetNumber offset;

    static BrinSamePageUpdate decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the metapage; 1 the new range map page.
struct BrinExtendRangeMap {
    BlockNumber block;

    static BrinExtendRangeMap decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the range map page; 1 the page with the summary.
struct BrinDesummarize {
    std::uint32_t pages_per_range;
    BlockNumber heap_block;
    OffsetNumber offset;

    static BrinDesummarize decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
