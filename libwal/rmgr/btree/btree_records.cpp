#include "libwal/rmgr/btree/btree_records.h"

namespace walkit {
namespace {

// Release 16 turned "name value; name value" into "name: value, name: value".
struct BtreePunctuation {
    std::string_view after_name;
    std::string_view between;

    explicit BtreePunctuation(const Record& record)
        : after_name(record.version >= PgVersion::v16 ? ": " : " "),
          between(record.version >= PgVersion::v16 ? ", " : "; ") {}
};

void put_btree_list(TextBuffer& out, PackedArray<std::uint16_t> numbers) {
    std::string_view separator;
    out.put('[');
    for (const std::uint16_t number : numbers) {
        out.put(separator, number);
        separator = ", ";
    }
    out.put(']');
}

void describe_removal_lists(const BtreeRemoval& removal, TextBuffer& out) {
    out.put(", deleted: ");
    put_btree_list(out, removal.deleted);
    out.put(", updated: [");
    Cursor updates(removal.updates);
    std::string_view separator;
    for (const OffsetNumber offset : removal.updated) {
        const auto positions = BtreeRemoval::next_update(updates);
        out.put(separator, "{ off: ", offset, ", nptids: ", positions.size(), ", ptids: ");
        put_btree_list(out, positions);
        out.put(" }");
        separator = ", ";
    }
    out.put(']');
}

}  // namespace

BtreeMeta decode_btree_meta(const BlockRef& ref, PgVersion version) {
    Cursor in(ref.data);
    BtreeMeta meta;
    meta.version = in.read<std::uint32_t>();
    meta.root = in.read<BlockNumber>();
    meta.level = in.read<std::uint32_t>();
    meta.fast_root = in.read<BlockNumber>();
    meta.fast_level = in.read<std::uint32_t>();
    meta.deleted_pages = in.read<std::uint32_t>();
    const bool logs_heap_tuples = version == PgVersion::v13;
    meta.heap_tuples = logs_heap_tuples ? in.read<double>() : -1.0;
    meta.all_equal_image = in.read<std::uint8_t>();
    in.align(logs_heap_tuples ? alignof(double) : alignof(std::uint32_t));
    in.expect_end();
    return meta;
}

void BtreeInsert::describe(const Record& record, TextBuffer& out) const {
    if (record.version >= PgVersion::v16) {
        out.put("off: ", offset);
    } else {
        out.put("off ", offset);
    }
}

void BtreeInsert::write_fields(JsonWriter& json) const {
    json.field("offset", offset);
}

BtreeSplit BtreeSplit::decode(const Record& record) {
    Cursor in(record.main_data);
    const BtreeSplit split{in.read<std::uint32_t>(), in.read<OffsetNumber>(),
                           in.read<OffsetNumber>(), in.read<std::uint16_t>(),
                           record.opcode() == btree_opcode::split_left};
    in.expect_end();
    return split;
}

void BtreeSplit::describe(const Record& record, TextBuffer& out) const {
    const std::string_view is = BtreePunctuation(record).after_name;
    out.put("level", is, level, ", firstrightoff", is, first_right_offset, ", newitemoff", is,
            new_item_offset, ", postingoff", is, posting_offset);
}

void BtreeSplit::write_fields(JsonWriter& json) const {
    json.field("level", level);
    json.field("first_right_offset", first_right_offset);
    json.field("new_item_offset", new_item_offset);
    json.field("posting_offset", posting_offset);
}

BtreeDedup BtreeDedup::decode(const Record& record) {
    Cursor in(record.main_data);
    BtreeDedup dedup{in.read<std::uint16_t>()};
    if (Cursor data(record.block(0).data); !data.at_end()) {
        dedup.intervals = data.read_array<Interval>(dedup.interval_count);
        data.expect_end();
    }
    in.expect_end();
    return dedup;
}

void BtreeDedup::describe(const Record& record, TextBuffer& out) const {
    out.put("nintervals", BtreePunctuation(record).after_name, interval_count);
}

void BtreeDedup::write_fields(JsonWriter& json) const {
    json.field("interval_count", interval_count);
    if (intervals.size() != interval_count) {
        json.field("intervals", std::nullopt);
        return;
    }
    json.begin_array("intervals");
    for (const Interval interval : intervals) {
        json.begin_object();
        json.field("first_offset", interval.first_offset);
        json.field("count", interval.count);
        json.end_object();
    }
    json.end_array();
}

BtreeRemoval BtreeRemoval::decode(const Record& record) {
    Cursor in(record.main_data);
    BtreeRemoval removal;
    if (record.opcode() == btree_opcode::delete_items) {
        removal.conflict = IndexConflict{in.read<Xid>()};
    }
    if (removal.conflict && record.version == PgVersion::v13) {
        removal.deleted_count = in.read<std::uint32_t>();
    } else {
        removal.deleted_count = in.read<std::uint16_t>();
        removal.updated_count = in.read<std::uint16_t>();
    }
    if (removal.conflict) {
        removal.conflict->read_catalog_flag(in, record.version);
    }
    if (Cursor data(record.block(0).data); !data.at_end()) {
        removal.has_lists = true;
        removal.deleted = data.read_array<OffsetNumber>(removal.deleted_count);
        removal.updated = data.read_array<OffsetNumber>(removal.updated_count);
        removal.updates = data.read_rest();
    }
    in.expect_end();
    return removal;
}

void BtreeRemoval::describe(const Record& record, TextBuffer& out) const {
    const auto [is, next] = BtreePunctuation(record);
    if (conflict) {
        out.put(IndexConflict::horizon_label(record.version), is, conflict->horizon, next);
    }
    out.put("ndeleted", is, deleted_count);
    if (!conflict || record.version >= PgVersion::v14) {
        out.put(next, "nupdated", is, updated_count);
    }
    if (conflict) {
        conflict->describe_catalog_flag(record.version, is, out);
    }
    if (has_lists && record.version >= PgVersion::v16) {
        describe_removal_lists(*this, out);
    }
}

void BtreeRemoval::write_fields(JsonWriter& json) const {
    if (conflict) {
        conflict->write_fields(json);
    }
    json.field("deleted_count", deleted_count);
    json.field("updated_count", updated_count);
    if (!has_lists) {
        json.field("deleted", std::nullopt);
        json.field("updated", std::nullopt);
        return;
    }
    json.array("deleted", deleted);
    json.begin_array("updated");
    Cursor in(updates);
    for (const OffsetNumber offset : updated) {
        json.begin_object();
        json.field("offset", offset);
        json.array("removed_positions", next_update(in));
        json.end_object();
    }
    json.end_array();
}

BtreeMarkHalfDead BtreeMarkHalfDead::decode(const Record& record) {
    Cursor in(record.main_data);
    const auto parent_offset = in.read<OffsetNumber>();
    in.align(4);
    const BtreeMarkHalfDead mark{parent_offset, in.read<BlockNumber>(), in.read<BlockNumber>(),
                                 in.read<BlockNumber>(), in.read<BlockNumber>()};
    in.expect_end();
    return mark;
}

void BtreeMarkHalfDead::describe(const Record& record, TextBuffer& out) const {
    const auto [is, next] = BtreePunctuation(record);
    out.put("topparent", is, top_parent, next, "leaf", is, leaf, next, "left", is, left, next,
            "right", is, right);
}

void BtreeMarkHalfDead::write_fields(JsonWriter& json) const {
    json.field("parent_offset", parent_offset);
    json.field("leaf", leaf);
    json.field("left", left);
    json.field("right", right);
    json.field("top_parent", top_parent);
}

BtreeUnlinkPage BtreeUnlinkPage::decode(const Record& record) {
    Cursor in(record.main_data);
    BtreeUnlinkPage unlink{in.read<BlockNumber>(), in.read<BlockNumber>()};
    if (record.version >= PgVersion::v14) {
        unlink.level = in.read<std::uint32_t>();
        in.align(8);
        unlink.safe_xid = in.read<Xid>();
        unlink.safe_xid_epoch = in.read<std::uint32_t>();
    }
    unlink.leaf_left = in.read<BlockNumber>();
    unlink.leaf_right = in.read<BlockNumber>();
    unlink.leaf_top_parent = in.read<BlockNumber>();
    if (record.version == PgVersion::v13) {
        unlink.safe_xid = in.read<Xid>();
    }
    in.expect_end();
    return unlink;
}

void BtreeUnlinkPage::describe(const Record& record, TextBuffer& out) const {
    const auto [is, next] = BtreePunctuation(record);
    out.put("left", is, left, next, "right", is, right, next);
    if (level && safe_xid_epoch) {
        out.put("level", is, *level, next, "safexid", is, *safe_xid_epoch, ':', safe_xid);
    } else {
        out.put("btpo_xact", is, safe_xid);
    }
    out.put(next, "leafleft", is, leaf_left, next, "leafright", is, leaf_right, next,
            level ? "leaftopparent" : "topparent", is, leaf_top_parent);
}

void BtreeUnlinkPage::write_fields(JsonWriter& json) const {
    json.field("left", left);
    json.field("right", right);
    json.field("level", level);
    json.field("safe_xid", safe_xid);
    json.field("safe_xid_epoch", safe_xid_epoch);
    json.field("leaf_left", leaf_left);
    json.field("leaf_right", leaf_right);
    json.field("leaf_top_parent", leaf_top_parent);
}

BtreeNewRoot BtreeNewRoot::decode(const Record& record) {
    Cursor in(record.main_data);
    const BtreeNewRoot new_root{in.read<BlockNumber>(), in.read<std::uint32_t>()};
    in.expect_end();
    return new_root;
}

void BtreeNewRoot::describe(const Record& record, TextBuffer& out) const {
    out.put(record.version >= PgVersion::v16 ? "level: " : "lev ", level);
}

void BtreeNewRoot::write_fields(JsonWriter& json) const {
    json.field("root", root);
    json.field("level", level);
}

BtreeReusePage BtreeReusePage::decode(const Record& record) {
    return {IndexPageReuse::decode(record, record.version >= PgVersion::v14)};
}

void BtreeReusePage::describe(const Record& record, TextBuffer& out) const {
    const auto [is, next] = BtreePunctuation(record);
    out.put("rel", is, reuse.locator, next, IndexConflict::horizon_label(record.version), is);
    reuse.describe_horizon(out);
    reuse.conflict.describe_catalog_flag(record.version, is, out);
}

void BtreeReusePage::write_fields(JsonWriter& json) const {
    reuse.write_fields(json);
}

BtreeMetaCleanup BtreeMetaCleanup::decode(const Record& record) {
    const BtreeMeta meta = decode_btree_meta(record.block(0), record.version);
    if (record.version == PgVersion::v13) {
        return {std::nullopt, Xid{meta.deleted_pages}, meta.heap_tuples};
    }
    return {meta.deleted_pages};
}

void BtreeMetaCleanup::describe(const Record& record, TextBuffer& out) const {
    if (deleted_pages) {
        out.put("last_cleanup_num_delpages", BtreePunctuation(record).after_name, *deleted_pages);
    } else if (oldest_deleted_xid && heap_tuples) {
        out.format("oldest_btpo_xact {}; last_cleanup_num_heap_tuples: {:f}", *oldest_deleted_xid,
                   *heap_tuples);
    }
}

void BtreeMetaCleanup::write_fields(JsonWriter& json) const {
    json.field("deleted_pages", deleted_pages);
    json.field("oldest_deleted_xid", oldest_deleted_xid);
    json.field("heap_tuples", heap_tuples);
}

}  // namespace walkit
