// The records of B-tree indexes.
#pragma once

#include "heapfile/index/btree_page.h"
#include "libwal/rmgr/index_fields.h"

namespace walkit {

namespace btree_opcode {
inline constexpr std::uint8_t insert_leaf = 0x00;
inline constexpr std::uint8_t insert_upper = 0x10;
inline constexpr std::uint8_t insert_meta = 0x20;
inline constexpr std::uint8_t split_left = 0x30;
inline constexpr std::uint8_t split_right = 0x40;
inline constexpr std::uint8_t insert_posting = 0x50;
inline constexpr std::uint8_t dedup = 0x60;
inline constexpr std::uint8_t delete_items = 0x70;
inline constexpr std::uint8_t unlink_page = 0x80;
inline constexpr std::uint8_t unlink_page_meta = 0x90;
inline constexpr std::uint8_t new_root = 0xA0;
inline constexpr std::uint8_t mark_half_dead = 0xB0;
inline constexpr std::uint8_t vacuum = 0xC0;
inline constexpr std::uint8_t reuse_page = 0xD0;
inline constexpr std::uint8_t meta_cleanup = 0xE0;
}  // namespace btree_opcode

/// The data of a reference to the metapage, which is always logged whole.
BtreeMeta decode_btree_meta(const BlockRef& ref, PgVersion version);

/// Blocks: 0 the page, with the tuple; 1 the child whose split this completes; 2 the metapage.
struct BtreeInsert {
    OffsetNumber offset;

    static BtreeInsert decode(const Record& record) {
        Cursor in(record.main_data);
        const BtreeInsert insert{in.read<OffsetNumber>()};
        in.expect_end();
        return insert;
    }
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the page, which keeps the left half; 1 the new right half; 2 the old right sibling;
/// 3 the child whose split this completes.
struct BtreeSplit {
    std::uint32_t level;
    OffsetNumber first_right_offset;
    OffsetNumber new_item_offset;
    /// Not 0 if the new item's address falls inside the posting list before it.
    std::uint16_t posting_offset;
    bool new_item_on_left;

    static BtreeSplit decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Merges runs of equal keys into posting lists.
struct BtreeDedup {
    struct Interval {
        OffsetNumber first_offset;
        std::uint16_t count;
    };

    std::uint16_t interval_count;
    PackedArray<Interval> intervals;  ///< Empty if an image stands in for them.

    static BtreeDedup decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// VACUUM, or DELETE by an insertion that needs room.
struct BtreeRemoval {
    std::optional<IndexConflict> conflict;  ///< Only in DELETE.
    std::uint32_t deleted_count = 0;
    std::uint16_t updated_count = 0;
    /// False if an image stands in for the three lists.
    bool has_lists = false;
    IndexOffsets deleted;
    IndexOffsets updated;  ///< Posting lists that lose some of their addresses.
    Bytes updates;         ///< Read with next_update, once for each updated offset.

    /// The positions, from 0, that leave one posting list.
    static PackedArray<std::uint16_t> next_update(Cursor& in) {
        return in.read_array<std::uint16_t>(in.read<std::uint16_t>());
    }

    static BtreeRemoval decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// The first step in deleting a page. Blocks: 0 the leaf; 1 the parent that loses a downlink.
struct BtreeMarkHalfDead {
    OffsetNumber parent_offset;
    BlockNumber leaf;
    BlockNumber left;
    BlockNumber right;
    BlockNumber top_parent;

    static BtreeMarkHalfDead decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the page; 1 and 2 its siblings; 3 the half-dead leaf below it; 4 the metapage.
struct BtreeUnlinkPage {
    BlockNumber left{};
    BlockNumber right{};
    std::optional<std::uint32_t> level;  ///< From 14, as is the epoch.
    Xid safe_xid{};
    std::optional<std::uint32_t> safe_xid_epoch;
    BlockNumber leaf_left{};
    BlockNumber leaf_right{};
    BlockNumber leaf_top_parent{};

    static BtreeUnlinkPage decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Blocks: 0 the root; 1 the old root, whose split this completes; 2 the metapage.
struct BtreeNewRoot {
    BlockNumber root;
    std::uint32_t level;

    static BtreeNewRoot decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct BtreeReusePage {
    IndexPageReuse reuse;

    static BtreeReusePage decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct BtreeMetaCleanup {
    std::optional<std::uint32_t> deleted_pages;  ///< From 14; the other two are 13's.
    std::optional<Xid> oldest_deleted_xid;
    std::optional<double> heap_tuples;

    static BtreeMetaCleanup decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
