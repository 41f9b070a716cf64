#include "libwal/rmgr/gin/gin_records.h"

#include "heapfile/base/error.h"

namespace walkit {
namespace {

namespace gin_record_flag {
constexpr std::uint16_t posting_tree = 0x01;
constexpr std::uint16_t leaf = 0x02;
constexpr std::uint16_t root = 0x04;
}  // namespace gin_record_flag

BlockNumber read_split_block_number(Cursor& in) {
    return BlockNumber{std::rotl(in.read<std::uint32_t>(), 16)};
}

std::string_view action_name(GinSegmentAction::Kind kind) {
    constexpr std::array<std::string_view, 4> names{"delete", "insert", "replace", "add"};
    return names[raw(kind) - 1];
}

void describe_gin_image(const BlockRef& ref, TextBuffer& out) {
    out.put(ref.apply_image ? " (full page image)" : " (full page image, for WAL verification)");
}

void describe_segment_actions(const BlockRef& ref, TextBuffer& out) {
    Cursor in(ref.data);
    const auto count = in.read<std::uint16_t>();
    out.put(' ', count, " segments:");
    for (std::uint16_t i = 0; i < count; ++i) {
        const GinSegmentAction action = GinSegmentAction::read(in);
        out.put(' ', action.segment, " (", action_name(action.kind));
        if (action.kind == GinSegmentAction::Kind::add_addresses) {
            out.put(' ', action.content.size() / ItemPointer::stored_size, " items");
        }
        out.put(')');
    }
}

void write_segment_actions(Bytes data, JsonWriter& json) {
    if (data.empty()) {
        json.field("segment_actions", std::nullopt);
        return;
    }
    Cursor in(data);
    json.begin_array("segment_actions");
    for (int left = in.read<std::uint16_t>(); left > 0; --left) {
        const GinSegmentAction action = GinSegmentAction::read(in);
        json.begin_object();
        json.field("segment", action.segment);
        json.field("action", action_name(action.kind));
        json.end_object();
    }
    json.end_array();
}

void write_gin_meta(const GinMeta& meta, JsonWriter& json) {
    json.begin_object("meta");
    json.field("head", meta.head);
    json.field("tail", meta.tail);
    json.field("tail_free_size", meta.tail_free_size);
    json.field("pending_pages", meta.pending_pages);
    json.field("pending_heap_tuples", meta.pending_heap_tuples);
    json.field("total_pages", meta.total_pages);
    json.field("entry_pages", meta.entry_pages);
    json.field("data_pages", meta.data_pages);
    json.field("entries", meta.entries);
    json.field("version", meta.version);
    json.end_object();
}

}  // namespace

GinSegmentAction GinSegmentAction::read(Cursor& in) {
    GinSegmentAction action{in.read<std::uint8_t>(), in.read<Kind>()};
    if (action.kind == Kind::insert || action.kind == Kind::replace) {
        action.content = read_gin_segment(in);
    } else if (action.kind == Kind::add_addresses) {
        action.content = in.read_bytes(in.read<std::uint16_t>() * ItemPointer::stored_size);
    } else if (action.kind != Kind::remove) {
        throw DataError("unknown action {} on a posting list", raw(action.kind));
    }
    return action;
}

GinEntryInsertion GinEntryInsertion::decode(const BlockRef& ref) {
    Cursor in(ref.data);
    const auto offset = in.read<OffsetNumber>();
    const bool replaces = in.read_bool();
    in.align(2);
    const IndexTuple tuple = IndexTuple::read(in);
    in.expect_end();
    return {offset, replaces, tuple};
}

GinDownlinkInsertion GinDownlinkInsertion::decode(const BlockRef& ref) {
    Cursor in(ref.data);
    const GinDownlinkInsertion insertion{in.read<OffsetNumber>(),
                                         in.read_bytes(GinDownlink::stored_size)};
    in.expect_end();
    return insertion;
}

GinCreatePostingTree GinCreatePostingTree::decode(const Record& record) {
    Cursor in(record.main_data);
    const GinCreatePostingTree create{in.read_bytes(in.read<std::uint32_t>())};
    in.expect_end();
    return create;
}

void GinCreatePostingTree::write_fields(JsonWriter& json) const {
    json.field("size", segments.size());
}

GinInsert GinInsert::decode(const Record& record) {
    Cursor in(record.main_data);
    const auto flags = in.read<std::uint16_t>();
    GinInsert insert{(flags & gin_record_flag::posting_tree) != 0, std::nullopt, &record.block(0)};
    if ((flags & gin_record_flag::leaf) == 0) {
        insert.children = Children{read_split_block_number(in), read_split_block_number(in)};
    }
    in.expect_end();
    return insert;
}

void GinInsert::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("isdata: ", t_or_f(is_posting_tree), " isleaf: ", t_or_f(!children));
    if (children) {
        out.put(" children: ", children->left, '/', children->right);
    }
    if (target->has_image()) {
        describe_gin_image(*target, out);
    } else if (!is_posting_tree) {
        out.put(" isdelete: ", t_or_f(GinEntryInsertion::decode(*target).replaces));
    } else if (children) {
        const auto [child, key] =
            GinDownlink::load_from(GinDownlinkInsertion::decode(*target).downlink.data());
        out.put(" pitem: ", child, '-', key.block, '/', key.offset);
    } else {
        describe_segment_actions(*target, out);
    }
}

void GinInsert::write_fields(JsonWriter& json) const {
    json.field("is_posting_tree", is_posting_tree);
    json.field("is_leaf", !children);
    json.field("left_child", children ? std::optional(children->left) : std::nullopt);
    json.field("right_child", children ? std::optional(children->right) : std::nullopt);
    std::optional<OffsetNumber> offset;
    std::optional<bool> replaces;
    if (!is_posting_tree && !target->data.empty()) {
        const GinEntryInsertion entry = GinEntryInsertion::decode(*target);
        offset = entry.offset;
        replaces = entry.replaces;
    } else if (children && !target->data.empty()) {
        offset = GinDownlinkInsertion::decode(*target).offset;
    }
    json.field("offset", offset);
    json.field("replaces", replaces);
    write_segment_actions(is_posting_tree && !children ? target->data : Bytes(), json);
}

GinSplit GinSplit::decode(const Record& record) {
    Cursor in(record.main_data);
    in.skip(sizeof(Locator));
    GinSplit split{in.read<BlockNumber>(), in.read<BlockNumber>(), in.read<BlockNumber>()};
    const auto flags = in.read<std::uint16_t>();
    split.is_posting_tree = (flags & gin_record_flag::posting_tree) != 0;
    split.is_leaf = (flags & gin_record_flag::leaf) != 0;
    split.is_root = (flags & gin_record_flag::root) != 0;
    in.align(4);
    in.expect_end();
    return split;
}

void GinSplit::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("isrootsplit: ", t_or_f(is_root), " isdata: ", t_or_f(is_posting_tree),
            " isleaf: ", t_or_f(is_leaf));
}

void GinSplit::write_fields(JsonWriter& json) const {
    json.field("is_posting_tree", is_posting_tree);
    json.field("is_leaf", is_leaf);
    json.field("is_root", is_root);
    json.field("right_link", right_link);
    json.field("left_child", left_child);
    json.field("right_child", right_child);
}

GinVacuumPostingLeaf GinVacuumPostingLeaf::decode(const Record& record) {
    return {&record.block(0)};
}

void GinVacuumPostingLeaf::describe(const Record& /*record*/, TextBuffer& out) const {
    if (target->has_image()) {
        describe_gin_image(*target, out);
    } else {
        describe_segment_actions(*target, out);
    }
}

void GinVacuumPostingLeaf::write_fields(JsonWriter& json) const {
    write_segment_actions(target->data, json);
}

GinDeletePage GinDeletePage::decode(const Record& record) {
    Cursor in(record.main_data);
    const auto parent_offset = in.read<OffsetNumber>();
    in.align(4);
    const GinDeletePage deletion{parent_offset, in.read<BlockNumber>(), in.read<Xid>()};
    in.expect_end();
    return deletion;
}

void GinDeletePage::write_fields(JsonWriter& json) const {
    json.field("parent_offset", parent_offset);
    json.field("right_link", right_link);
    json.field("delete_xid", delete_xid);
}

GinUpdateMetaPage GinUpdateMetaPage::decode(const Record& record) {
    Cursor in(record.main_data);
    in.skip(max_align(sizeof(Locator)));
    const GinUpdateMetaPage update{in.read<GinMeta>(), in.read<BlockNumber>(),
                                   in.read<BlockNumber>(), in.read<std::int32_t>()};
    in.align(8);
    in.expect_end();
    return update;
}

void GinUpdateMetaPage::write_fields(JsonWriter& json) const {
    write_gin_meta(meta, json);
    json.field("previous_tail", previous_tail);
    json.field("new_right_link", new_right_link);
    json.field("tuple_count", tuple_count);
}

GinInsertListPage GinInsertListPage::decode(const Record& record) {
    Cursor in(record.main_data);
    const GinInsertListPage insert{in.read<BlockNumber>(), in.read<std::int32_t>()};
    in.expect_end();
    return insert;
}

void GinInsertListPage::write_fields(JsonWriter& json) const {
    json.field("right_link", right_link);
    json.field("tuple_count", tuple_count);
}

GinDeleteListPages GinDeleteListPages::decode(const Record& record) {
    Cursor in(record.main_data);
    const GinDeleteListPages deletion{in.read<GinMeta>(), in.read<std::int32_t>()};
    in.align(8);
    in.expect_end();
    return deletion;
}

void GinDeleteListPages::describe(const Record& /*record*/, TextBuffer& out) const {
    out.put("ndeleted: ", deleted_count);
}

void GinDeleteListPages::write_fields(JsonWriter& json) const {
    write_gin_meta(meta, json);
    json.field("deleted_count", deleted_count);
}

}  // namespace walkit
