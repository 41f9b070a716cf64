// The records of Heap and Heap2 that change single rows or the map. Each decodes from any release
// and borrows the record's bytes; those that walkit writes also encode their main data.
#pragma once

#include "heapfile/base/cursor.h"
#include "heapfile/heap/tuple.h"
#include "libwal/log/record.h"
#include "libwal/rmgr/standby/invalidations.h"

namespace walkit {

namespace heap_opcode {
inline constexpr std::uint8_t insert = 0x00;
inline constexpr std::uint8_t delete_row = 0x10;
inline constexpr std::uint8_t update = 0x20;
inline constexpr std::uint8_t truncate = 0x30;
inline constexpr std::uint8_t hot_update = 0x40;
inline constexpr std::uint8_t confirm = 0x50;
inline constexpr std::uint8_t lock = 0x60;
inline constexpr std::uint8_t inplace = 0x70;
/// Selects the above, and Heap2's, from an info byte.
inline constexpr std::uint8_t mask = 0x70;
/// Added, in both managers, when the record fills an empty page.
inline constexpr std::uint8_t init_page = 0x80;
}  // namespace heap_opcode

/// 0x10 to 0x30 prune, freeze or vacuum; see heap_prune.h.
namespace heap2_opcode {
inline constexpr std::uint8_t rewrite = 0x00;
inline constexpr std::uint8_t visible = 0x40;
inline constexpr std::uint8_t multi_insert = 0x50;
inline constexpr std::uint8_t lock_updated = 0x60;
inline constexpr std::uint8_t new_command_id = 0x70;
}  // namespace heap2_opcode

namespace insert_flag {
inline constexpr std::uint8_t all_visible_cleared = 0x01;
inline constexpr std::uint8_t last_in_multi = 0x02;
inline constexpr std::uint8_t is_speculative = 0x04;
inline constexpr std::uint8_t contains_new_tuple = 0x08;
inline constexpr std::uint8_t on_toast_relation = 0x10;  ///< From release 14.
inline constexpr std::uint8_t all_frozen_set = 0x20;     ///< From release 14.
}  // namespace insert_flag

namespace update_flag {
inline constexpr std::uint8_t old_all_visible_cleared = 0x01;
inline constexpr std::uint8_t new_all_visible_cleared = 0x02;
inline constexpr std::uint8_t contains_old_tuple = 0x04;
inline constexpr std::uint8_t contains_old_key = 0x08;
inline constexpr std::uint8_t contains_new_tuple = 0x10;
inline constexpr std::uint8_t prefix_from_old = 0x20;
inline constexpr std::uint8_t suffix_from_old = 0x40;
}  // namespace update_flag

namespace delete_flag {
inline constexpr std::uint8_t all_visible_cleared = 0x01;
inline constexpr std::uint8_t contains_old_tuple = 0x02;
inline constexpr std::uint8_t contains_old_key = 0x04;
/// Takes back a speculative insertion.
inline constexpr std::uint8_t is_super = 0x08;
inline constexpr std::uint8_t is_partition_move = 0x10;
}  // namespace delete_flag

namespace lock_flag {
inline constexpr std::uint8_t all_frozen_cleared = 0x01;
}  // namespace lock_flag

namespace truncate_flag {
inline constexpr std::uint8_t cascade = 0x01;
inline constexpr std::uint8_t restart_sequences = 0x02;
}  // namespace truncate_flag

/// What a record says about the xmax that it sets.
namespace xmax_infobit {
inline constexpr std::uint8_t is_multi = 0x01;
inline constexpr std::uint8_t lock_only = 0x02;
inline constexpr std::uint8_t exclusive_lock = 0x04;
inline constexpr std::uint8_t key_share_lock = 0x08;
inline constexpr std::uint8_t keys_updated = 0x10;
}  // namespace xmax_infobit

/// A tuple without the header fields that redo can work out.
struct LoggedTuple {
    std::uint16_t infomask2;
    std::uint16_t infomask;
    std::uint8_t header_length;
    Bytes body;  ///< Null bitmap, padding and columns.

    static LoggedTuple of(TupleView tuple) {
        return {tuple.infomask2(), tuple.infomask(), tuple.header_length(),
                tuple.bytes().subspan(tuple_header_size)};
    }

    /// As in the block data of INSERT and the updates, which it fills to the end.
    static LoggedTuple decode(Cursor& in) {
        return {in.read<std::uint16_t>(), in.read<std::uint16_t>(), in.read<std::uint8_t>(),
                in.read_rest()};
    }
    void encode(ByteVector& block_data) const;

    /// As one of the tuples in MULTI_INSERT's block data.
    static LoggedTuple decode_in_batch(Cursor& in) {
        in.align(2);
        const Byte* header = in.read_bytes(7).data();
        return {load<std::uint16_t>(header + 2), load<std::uint16_t>(header + 4), header[6],
                in.read_bytes(load<std::uint16_t>(header))};
    }
    /// `block_data` holds the batch's earlier tuples and nothing else.
    void encode_in_batch(ByteVector& block_data) const;
};

/// Block 0 is the heap page, with a LoggedTuple. Block 1, if any, is its page of the map.
struct HeapInsert {
    OffsetNumber offset;
    std::uint8_t flags;

    static HeapInsert decode(const Record& record) {
        Cursor in(record.main_data);
        const HeapInsert insert{in.read<OffsetNumber>(), in.read<std::uint8_t>()};
        in.expect_end();
        return insert;
    }
    void encode(ByteVector& main_data) const;
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Block 0 is the heap page, with a batch of LoggedTuples. Block 1, if any, is its page of the map.
struct HeapMultiInsert {
    std::uint8_t flags;
    std::uint16_t tuple_count;
    /// Empty with heap_opcode::init_page: the tuples then take the offsets from 1.
    PackedArray<OffsetNumber> offsets;

    OffsetNumber offset_of(std::size_t index) const {
        return offsets.empty() ? static_cast<OffsetNumber>(index + 1) : offsets[index];
    }

    static HeapMultiInsert decode(const Record& record);
    void encode(ByteVector& main_data) const;
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Block 0 is the map page and block 1 the heap page. Neither has data.
struct HeapVisible {
    /// From release 16, at wal_level=logical. It is not a bit of the map.
    static constexpr std::uint8_t catalog_relation = 0x04;

    Xid conflict_horizon;
    std::uint8_t flags;  ///< Those of visibility_bit, and the above.

    static HeapVisible decode(const Record& record);
    void encode(ByteVector& main_data) const;
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Block 0 is the heap page. Block 1, if any, is its page of the map.
struct HeapDelete {
    Xid xmax;
    OffsetNumber offset;
    std::uint8_t infobits;
    std::uint8_t flags;

    /// The old row, which logical decoding may need, follows in the main data.
    static HeapDelete decode(const Record& record) {
        return Cursor(record.main_data).read<HeapDelete>();
    }
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};
static_assert(sizeof(HeapDelete) == 8);

/// UPDATE and HOT_UPDATE. Block 0 is the new version's page and block 1 the old one's, if that is
/// another. Blocks 2 and 3, if any, are the map pages for the new and for the old.
struct HeapUpdate {
    Xid old_xmax;
    OffsetNumber old_offset;
    std::uint8_t old_infobits;
    std::uint8_t flags;
    Xid new_xmax;
    OffsetNumber new_offset;

    static const BlockRef& old_version_block(const Record& record) {
        const BlockRef* other_page = record.find_block(1);
        return other_page != nullptr ? *other_page : record.block(0);
    }

    /// The old row, which logical decoding may need, follows in the main data.
    static HeapUpdate decode(const Record& record) {
        Cursor in(Cursor(record.main_data).read_bytes(14));
        return {in.read<Xid>(),          in.read<OffsetNumber>(), in.read<std::uint8_t>(),
                in.read<std::uint8_t>(), in.read<Xid>(),          in.read<OffsetNumber>()};
    }
    void encode(ByteVector& main_data) const;
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Heap's LOCK and Heap2's LOCK_UPDATED. Blocks as for HeapDelete.
struct HeapLock {
    Xid xmax;
    OffsetNumber offset;
    std::uint8_t infobits;
    std::uint8_t flags;

    static HeapLock decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Settles a speculative insertion.
struct HeapConfirm {
    OffsetNumber offset;

    static HeapConfirm decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Overwrites a catalog row's columns with block 0's data, outside any transaction's control.
struct HeapInplace {
    OffsetNumber offset;
    Invalidations invalidations;  ///< Logged from release 18.

    static HeapInplace decode(const Record& record);
    void encode(ByteVector& main_data, PgVersion version) const;
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Tells logical decoding of a TRUNCATE statement. It changes no page.
struct HeapTruncate {
    Oid database;
    std::uint8_t flags;
    PackedArray<Oid> relations;

    static HeapTruncate decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Tells logical decoding the command ids of a catalog row. It changes no page.
struct HeapNewCommandId {
    Xid top_level_xid;
    std::uint32_t cmin;
    std::uint32_t cmax;
    std::uint32_t combo;
    Locator locator;
    ItemPointer tuple;

    static HeapNewCommandId decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

/// Part of a file in pg_logical/mappings, which says where a rewrite moved a catalog's rows.
struct HeapRewriteMapping {
    static constexpr std::size_t mapping_size = 36;

    Xid mapped_xid;
    Oid database;
    Oid relation;
    std::uint64_t file_offset;
    Lsn start_lsn;
    Bytes mappings;

    static HeapRewriteMapping decode(const Record& record);
    void describe(const Record& /*record*/, TextBuffer& /*out*/) const {}
    void write_fields(JsonWriter& json) const;
};

/// Release 13 only: warns a standby before index entries go. It changes no page.
struct HeapCleanupInfo {
    Locator locator;
    Xid conflict_horizon;

    static HeapCleanupInfo decode(const Record& record);
    void describe(const Record& record, TextBuffer& out) const;
    void write_fields(JsonWriter& json) const;
};

}  // namespace walkit
