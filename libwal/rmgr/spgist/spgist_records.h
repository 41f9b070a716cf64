// The records of SP-GiST indexes. Their tuples are in the main data, not with the blocks.
#pragma once

#include "libwal/rmgr/index_fields.h"

namespace walkit {

/// The node, in an inner tuple, that must lead to a tuple's new place.
struct SpgistParent {
    OffsetNumber offset = 0;  ///< 0 if there is no such node.
    std::uint16_t node = 0;

    static SpgistParent read(Cursor& in) {
        return {in.read<OffsetNumber>(), in.read<std::uint16_t>()};
    }
    void describe(TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// What a tuple that moves away leaves behind for concurrent scans.
struct SpgistRedirection {
    Xid xid{};
    bool is_build = false;  ///< While an index is built nobody scans it: a placeholder will do.

    static SpgistRedirection read(Cursor& in);
    void write_fields(JsonWriter& json) const;
};

Bytes read_spgist_leaf_tuple(Cursor& in);

/// Blocks: 0 the leaf page; 1 the parent's page.
struct SpgistAddLeaf {
    bool is_new_page;
    bool stores_nulls;
    OffsetNumber offset;
    OffsetNumber chain_head;  ///< Equal to `offset` if the tuple replaces a dead one.
    SpgistParent parent;
    Bytes tuple;

    static SpgistAddLeaf decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Moves a chain to another page and adds a tuple. Blocks: 0 from; 1 to; 2 the parent's page.
struct SpgistMoveLeaves {
    bool is_new_page = false;
    bool replaces_dead = false;
    bool stores_nulls = false;
    SpgistParent parent;
    SpgistRedirection redirection;
    IndexOffsets deleted;
    IndexOffsets inserted;  ///< The last is the chain's new head.
    Bytes tuples;

    static SpgistMoveLeaves decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Grows an inner tuple. Blocks: 0 its page; 1 its new page, if it moves; 2 the parent's page.
struct SpgistAddNode {
    OffsetNumber offset;
    OffsetNumber new_offset;
    bool is_new_page;
    std::int8_t parent_block_id;  ///< -1 if the tuple stays.
    SpgistParent parent;
    SpgistRedirection redirection;
    Bytes tuple;

    static SpgistAddNode decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Splits an inner tuple's prefix. Blocks: 0 its page; 1 the postfix's page, if another.
struct SpgistSplitTuple {
    OffsetNumber prefix_offset;
    OffsetNumber postfix_offset;
    bool is_new_page;
    bool is_same_page;
    Bytes prefix;
    Bytes postfix;

    static SpgistSplitTuple decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Puts a chain's tuples under a new inner tuple. Blocks: 0 the chain's page; 1 a second leaf page;
/// 2 the inner tuple's page; 3 the parent's page.
struct SpgistPickSplit {
    bool is_root_split = false;
    bool is_new_source = false;
    bool is_new_destination = false;
    OffsetNumber inner_offset = 0;
    bool is_new_inner = false;
    bool stores_nulls = false;
    bool inner_is_parent = false;
    SpgistParent parent;
    SpgistRedirection redirection;
    IndexOffsets deleted;
    IndexOffsets inserted;
    PackedArray<Byte> goes_to_destination;  ///< For each inserted offset.
    Bytes inner_tuple;
    Bytes leaf_tuples;

    static SpgistPickSplit decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct SpgistVacuumLeaf {
    IndexOffsets dead;
    IndexOffsets placeholders;
    IndexOffsets moved_from;
    IndexOffsets moved_to;
    IndexOffsets chained_from;
    IndexOffsets chained_to;

    static SpgistVacuumLeaf decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct SpgistVacuumRoot {
    IndexOffsets deleted;

    static SpgistVacuumRoot decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

struct SpgistVacuumRedirect {
    IndexConflict conflict;
    OffsetNumber first_dropped = 0;  ///< If not 0, this placeholder and all after it go.
    IndexOffsets expired;            ///< Redirections that become placeholders.

    static SpgistVacuumRedirect decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
