// The records of hash indexes.
#pragma once

#include "libwal/rmgr/index_fields.h"

namespace walkit {

struct HashInitMetaPage {
    double tuples;  ///< The estimate that decides the number of buckets.
    Oid hash_function;
    std::uint16_t fill_factor;

    static HashInitMetaPage decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the first bitmap page; 1 the metapage.
struct HashInitBitmapPage {
    std::uint16_t bitmap_size;

    static HashInitBitmapPage decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the page, with the tuple; 1 the metapage.
struct HashInsert {
    OffsetNumber offset;

    static HashInsert decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the new page; 1 the page before it; 2 the bitmap that had a free bit, or 3 a new
/// bitmap; 4 the metapage.
struct HashAddOverflowPage {
    std::uint16_t bitmap_size;
    bool reuses_free_page;

    static HashAddOverflowPage decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the old bucket; 1 the new one; 2 the metapage.
struct HashSplitAllocatePage {
    std::uint32_t new_bucket = 0;
    std::uint16_t old_bucket_flags = 0;
    std::uint16_t new_bucket_flags = 0;
    bool updates_masks = false;
    bool updates_split_point = false;

    static HashSplitAllocatePage decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the old bucket; 1 the new one.
struct HashSplitComplete {
    std::uint16_t old_bucket_flags;
    std::uint16_t new_bucket_flags;

    static HashSplitComplete decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the bucket's first page; 1 the page that gets the tuples; 2 the one that loses them.
struct HashMovePageContents {
    std::uint16_t tuple_count;
    bool target_is_primary;

    static HashMovePageContents decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Frees an overflow page. Blocks: 0 the bucket's first page; 1 the page that gets the tuples;
/// 2 the freed page; 3 and 4 its neighbours; 5 the bitmap; 6 the metapage.
struct HashSqueezePage {
    BlockNumber previous;
    BlockNumber next;
    std::uint16_t tuple_count;
    bool target_is_primary;
    bool target_is_previous;

    static HashSqueezePage decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the bucket's first page; 1 the page, with the offsets.
struct HashDelete {
    bool clears_dead_mark;
    bool is_primary;

    static HashDelete decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct HashUpdateMetaPage {
    double tuples;

    static HashUpdateMetaPage decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the page; 1 the metapage.
struct HashVacuumOnePage {
    IndexConflict conflict;
    IndexOffsets deleted;

    static HashVacuumOnePage decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
