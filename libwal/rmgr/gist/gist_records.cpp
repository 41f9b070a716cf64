#include "libwal/rmgr/gist/gist_records.h"

namespace walkit {

GistPageUpdate GistPageUpdate::decode(const Record& record) {
    Cursor in(record.main_data);
    const GistPageUpdate update{in.read<std::uint16_t>(), in.read<std::uint16_t>()};
    in.expect_end();
    return update;
}

void GistPageUpdate::write_fields(JsonWriter& json) const {
    json.field("deleted_count", deleted_count);
    json.field("inserted_count", inserted_count);
}

GistDelete GistDelete::decode(const Record& record) {
    Cursor in(record.main_data);
    GistDelete deletion{{in.read<Xid>()}};
    const auto count = in.read<std::uint16_t>();
    deletion.conflict.read_catalog_flag(in, record.version);
    in.align(2);
    deletion.deleted = in.read_array<OffsetNumber>(count);
    in.expect_end();
    return deletion;
}

void GistDelete::describe(const Record& record, TextBuffer& out) const {
    out.put("delete: ", IndexConflict::horizon_label(record.version), ' ', conflict.horizon,
            ", nitems: ", deleted.size());
    conflict.describe_catalog_flag(record.version, " ", out);
}

void GistDelete::write_fields(JsonWriter& json) const {
    conflict.write_fields(json);
    json.array("deleted", deleted);
}

GistPageReuse GistPageReuse::decode(const Record& record) {
    return {IndexPageReuse::decode(record, true)};
}

void GistPageReuse::describe(const Record& record, TextBuffer& out) const {
    out.put("rel ", reuse.locator, "; blk ", reuse.block, "; ",
            IndexConflict::horizon_label(record.version), ' ');
    reuse.describe_horizon(out);
    reuse.conflict.describe_catalog_flag(record.version, " ", out);
}

void GistPageReuse::write_fields(JsonWriter& json) const {
    reuse.write_fields(json);
}

GistPageSplit GistPageSplit::decode(const Record& record) {
    Cursor in(record.main_data);
    GistPageSplit split{in.read<BlockNumber>()};
    in.align(8);
    split.nsn = in.read<Lsn>();
    split.is_leaf = in.read_bool();
    in.align(2);
    split.page_count = in.read<std::uint16_t>();
    split.marks_follow_right = in.read_bool();
    in.align(8);
    in.expect_end();
    return split;
}

void GistPageSplit::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("page_split: splits to ", page_count, " pages");
}

void GistPageSplit::write_fields(JsonWriter& json) const {
    json.field("right_link", right_link);
    json.field("nsn", nsn);
    json.field("is_leaf", is_leaf);
    json.field("page_count", page_count);
    json.field("marks_follow_right", marks_follow_right);
}

GistPageDelete GistPageDelete::decode(const Record& record) {
    Cursor in(record.main_data);
    const GistPageDelete deletion{in.read<FullXid>(), in.read<OffsetNumber>()};
    in.expect_end();
    return deletion;
}

void GistPageDelete::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("deleteXid ", epoch_of(delete_xid), ':', xid_of(delete_xid), "; downlink ",
            downlink_offset);
}

void GistPageDelete::write_fields(JsonWriter& json) const {
    json.field("delete_xid", xid_of(delete_xid));
    json.field("delete_xid_epoch", epoch_of(delete_xid));
    json.field("downlink_offset", downlink_offset);
}

}  // namespace walkit
