// The records of GIN indexes.
#pragma once

#include "heapfile/index/gin_page.h"
#include "heapfile/index/index_tuple.h"
#include "libwal/rmgr/index_fields.h"

namespace walkit {

/// One change to the segments of a posting leaf. Block data holds a count, then that many.
struct GinSegmentAction {
    enum class Kind : std::uint8_t { remove = 1, insert, replace, add_addresses };

    std::uint8_t segment = 0;  ///< Counted on the page as it was before the record.
    Kind kind{};
    Bytes content;  ///< A segment, or addresses of six bytes each.

    static GinSegmentAction read(Cursor& in);
};

/// The block data of an insertion into the entry tree.
struct GinEntryInsertion {
    OffsetNumber offset;
    bool replaces;
    IndexTuple tuple;

    static GinEntryInsertion decode(const BlockRef& ref);
};

/// The block data of an insertion into an inner page of a posting tree.
struct GinDownlinkInsertion {
    OffsetNumber offset;
    Bytes downlink;

    static GinDownlinkInsertion decode(const BlockRef& ref);
};

struct GinCreatePostingTree {
    Bytes segments;

    static GinCreatePostingTree decode(const Record& record);
    void describe(const Record& /*record*/, TextBuffer& /*out*/) const {}
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the page; 1 the child whose split this completes.
struct GinInsert {
    struct Children {
        BlockNumber left;
        BlockNumber right;
    };

    bool is_posting_tree = false;
    std::optional<Children> children;  ///< The halves of the split child; none for a leaf.
    const BlockRef* target = nullptr;

    static GinInsert decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 and 1 the halves; 2 the root; 3 the child whose split this completes.
struct GinSplit {
    BlockNumber right_link{};
    BlockNumber left_child{};
    BlockNumber right_child{};
    bool is_posting_tree = false;
    bool is_leaf = false;
    bool is_root = false;

    static GinSplit decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct GinVacuumPostingLeaf {
    const BlockRef* target;

    static GinVacuumPostingLeaf decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the page; 1 its parent; 2 its left sibling.
struct GinDeletePage {
    OffsetNumber parent_offset;
    BlockNumber right_link;
    Xid delete_xid;

    static GinDeletePage decode(const Record& record);
    void describe(const Record& /*record*/, TextBuffer& /*out*/) const {}
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the metapage; 1 the last page of the pending list, which gets tuples or a successor.
struct GinUpdateMetaPage {
    GinMeta meta;
    BlockNumber previous_tail;
    BlockNumber new_right_link;
    std::int32_t tuple_count;

    static GinUpdateMetaPage decode(const Record& record);
    void describe(const Record& /*record*/, TextBuffer& /*out*/) const {}
    void write_fields(JsonWriter& json) const;
};

struct GinInsertListPage {
    BlockNumber right_link;
    std::int32_t tuple_count;

    static GinInsertListPage decode(const Record& record);
    void describe(const Record& /*record*/, TextBuffer& /*out*/) const {}
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the metapage; from 1, the pages that leave the pending list.
struct GinDeleteListPages {
    GinMeta meta;
    std::int32_t deleted_count;

    static GinDeleteListPages decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
