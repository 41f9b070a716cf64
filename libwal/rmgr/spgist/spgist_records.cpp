#include "libwal/rmgr/spgist/spgist_records.h"

#include "heapfile/base/error.h"
#include "heapfile/index/spgist_page.h"

namespace walkit {
namespace {

Bytes read_spgist_tuple(Cursor& in, std::size_t size, std::size_t header_size) {
    if (size < header_size) {
        throw DataError("an SP-GiST tuple cannot have {} bytes", size);
    }
    return in.read_bytes(size);
}

Bytes read_spgist_inner_tuple(Cursor& in) {
    return read_spgist_tuple(in, SpgistInnerHeader::parse(Cursor(in).read_rest()).size,
                             SpgistInnerHeader::stored_size);
}

void put_remark(TextBuffer& out, bool applies, std::string_view remark) {
    if (applies) {
        out.put(" (", remark, ')');
    }
}

// Release 14 rewrote every description.
bool has_old_spgist_text(const Record& record) {
    return record.version == PgVersion::v13;
}

}  // namespace

Bytes read_spgist_leaf_tuple(Cursor& in) {
    return read_spgist_tuple(in, spgist_leaf_size(Cursor(in).read_rest()), spgist_leaf_header_size);
}

void SpgistParent::describe(TextBuffer& out) const {
    out.put(", parentoff: ", offset, ", nodeI: ", node);
}

void SpgistParent::write_fields(JsonWriter& json) const {
    json.field("parent_offset", offset);
    json.field("parent_node", node);
}

SpgistRedirection SpgistRedirection::read(Cursor& in) {
    in.align(4);
    const SpgistRedirection redirection{in.read<Xid>(), in.read_bool()};
    in.align(4);
    return redirection;
}

void SpgistRedirection::write_fields(JsonWriter& json) const {
    json.field("redirect_xid", xid);
    json.field("is_build", is_build);
}

SpgistAddLeaf SpgistAddLeaf::decode(const Record& record) {
    Cursor in(record.main_data);
    const SpgistAddLeaf add{in.read_bool(),          in.read_bool(),
                            in.read<OffsetNumber>(), in.read<OffsetNumber>(),
                            SpgistParent::read(in),  read_spgist_leaf_tuple(in)};
    in.expect_end();
    return add;
}

void SpgistAddLeaf::describe(const Record& record, TextBuffer& out) const {
    if (has_old_spgist_text(record)) {
        out.put("add leaf to page; off ", offset, "; headoff ", chain_head, "; parentoff ",
                parent.offset);
    } else {
        out.put("off: ", offset, ", headoff: ", chain_head);
        parent.describe(out);
    }
    put_remark(out, is_new_page, "newpage");
    put_remark(out, stores_nulls, "nulls");
}

void SpgistAddLeaf::write_fields(JsonWriter& json) const {
    json.field("offset", offset);
    json.field("chain_head", chain_head);
    json.field("is_new_page", is_new_page);
    json.field("stores_nulls", stores_nulls);
    parent.write_fields(json);
}

SpgistMoveLeaves SpgistMoveLeaves::decode(const Record& record) {
    Cursor in(record.main_data);
    const auto count = in.read<std::uint16_t>();
    SpgistMoveLeaves move{in.read_bool(), in.read_bool(), in.read_bool()};
    in.align(2);
    move.parent = SpgistParent::read(in);
    move.redirection = SpgistRedirection::read(in);
    move.deleted = in.read_array<OffsetNumber>(count);
    move.inserted = in.read_array<OffsetNumber>(move.replaces_dead ? 1 : count + 1);
    move.tuples = in.read_rest();
    return move;
}

void SpgistMoveLeaves::describe(const Record& record, TextBuffer& out) const {
    if (has_old_spgist_text(record)) {
        out.put(deleted.size(), " leafs");
        return;
    }
    out.put("nmoves: ", deleted.size());
    parent.describe(out);
    put_remark(out, is_new_page, "newpage");
    put_remark(out, replaces_dead, "replacedead");
    put_remark(out, stores_nulls, "nulls");
}

void SpgistMoveLeaves::write_fields(JsonWriter& json) const {
    json.array("deleted", deleted);
    json.array("inserted", inserted);
    json.field("is_new_page", is_new_page);
    json.field("replaces_dead", replaces_dead);
    json.field("stores_nulls", stores_nulls);
    parent.write_fields(json);
    redirection.write_fields(json);
}

SpgistAddNode SpgistAddNode::decode(const Record& record) {
    Cursor in(record.main_data);
    const SpgistAddNode add{
        in.read<OffsetNumber>(),    in.read<OffsetNumber>(), in.read_bool(),
        in.read<std::int8_t>(),     SpgistParent::read(in),  SpgistRedirection::read(in),
        read_spgist_inner_tuple(in)};
    in.expect_end();
    return add;
}

void SpgistAddNode::describe(const Record& record, TextBuffer& out) const {
    if (has_old_spgist_text(record)) {
        out.put("off ", offset);
        return;
    }
    out.put("off: ", offset, ", newoff: ", new_offset, ", parentBlk: ", parent_block_id);
    parent.describe(out);
    put_remark(out, is_new_page, "newpage");
}

void SpgistAddNode::write_fields(JsonWriter& json) const {
    json.field("offset", offset);
    json.field("new_offset", new_offset);
    json.field("is_new_page", is_new_page);
    json.field("parent_block_id", parent_block_id);
    parent.write_fields(json);
    redirection.write_fields(json);
}

SpgistSplitTuple SpgistSplitTuple::decode(const Record& record) {
    Cursor in(record.main_data);
    const SpgistSplitTuple split{
        in.read<OffsetNumber>(), in.read<OffsetNumber>(),     in.read_bool(),
        in.read_bool(),          read_spgist_inner_tuple(in), read_spgist_inner_tuple(in)};
    in.expect_end();
    return split;
}

void SpgistSplitTuple::describe(const Record& record, TextBuffer& out) const {
    if (has_old_spgist_text(record)) {
        out.put("prefix off: ", prefix_offset, ", postfix off: ", postfix_offset, " (same ",
                is_same_page ? 1 : 0, ", new ", is_new_page ? 1 : 0, ')');
        return;
    }
    out.put("prefixoff: ", prefix_offset, ", postfixoff: ", postfix_offset);
    put_remark(out, is_new_page, "newpage");
    put_remark(out, is_same_page, "same");
}

void SpgistSplitTuple::write_fields(JsonWriter& json) const {
    json.field("prefix_offset", prefix_offset);
    json.field("postfix_offset", postfix_offset);
    json.field("is_new_page", is_new_page);
    json.field("is_same_page", is_same_page);
}

SpgistPickSplit SpgistPickSplit::decode(const Record& record) {
    Cursor in(record.main_data);
    SpgistPickSplit split{in.read_bool()};
    in.align(2);
    const auto deleted_count = in.read<std::uint16_t>();
    const auto inserted_count = in.read<std::uint16_t>();
    split.is_new_source = in.read_bool();
    split.is_new_destination = in.read_bool();
    split.inner_offset = in.read<OffsetNumber>();
    split.is_new_inner = in.read_bool();
    split.stores_nulls = in.read_bool();
    split.inner_is_parent = in.read_bool();
    in.align(2);
    split.parent = SpgistParent::read(in);
    split.redirection = SpgistRedirection::read(in);
    split.deleted = in.read_array<OffsetNumber>(deleted_count);
    split.inserted = in.read_array<OffsetNumber>(inserted_count);
    split.goes_to_destination = in.read_array<Byte>(inserted_count);
    split.inner_tuple = read_spgist_inner_tuple(in);
    split.leaf_tuples = in.read_rest();
    return split;
}

void SpgistPickSplit::describe(const Record& record, TextBuffer& out) const {
    if (has_old_spgist_text(record)) {
        out.put("ndel ", deleted.size(), "; nins ", inserted.size());
    } else {
        out.put("ndelete: ", deleted.size(), ", ninsert: ", inserted.size(),
                ", inneroff: ", inner_offset);
        parent.describe(out);
    }
    put_remark(out, inner_is_parent, "innerIsParent");
    put_remark(out, stores_nulls && !has_old_spgist_text(record), "nulls");
    put_remark(out, is_root_split, "isRootSplit");
}

void SpgistPickSplit::write_fields(JsonWriter& json) const {
    json.array("deleted", deleted);
    json.array("inserted", inserted);
    json.field("inner_offset", inner_offset);
    json.field("is_root_split", is_root_split);
    json.field("inner_is_parent", inner_is_parent);
    json.field("stores_nulls", stores_nulls);
    parent.write_fields(json);
    redirection.write_fields(json);
}

SpgistVacuumLeaf SpgistVacuumLeaf::decode(const Record& record) {
    Cursor in(record.main_data);
    const auto [dead, placeholders, moves, chains] = in.read<std::array<std::uint16_t, 4>>();
    SpgistRedirection::read(in);  // Vacuum leaves no redirections.
    const SpgistVacuumLeaf vacuum{
        in.read_array<OffsetNumber>(dead),   in.read_array<OffsetNumber>(placeholders),
        in.read_array<OffsetNumber>(moves),  in.read_array<OffsetNumber>(moves),
        in.read_array<OffsetNumber>(chains), in.read_array<OffsetNumber>(chains)};
    in.expect_end();
    return vacuum;
}

void SpgistVacuumLeaf::describe(const Record& record, TextBuffer& out) const {
    if (!has_old_spgist_text(record)) {
        out.put("ndead: ", dead.size(), ", nplaceholder: ", placeholders.size(),
                ", nmove: ", moved_from.size(), ", nchain: ", chained_from.size());
    }
}

void SpgistVacuumLeaf::write_fields(JsonWriter& json) const {
    json.array("dead", dead);
    json.array("placeholders", placeholders);
    json.array("moved_from", moved_from);
    json.array("moved_to", moved_to);
    json.array("chained_from", chained_from);
    json.array("chained_to", chained_to);
}

SpgistVacuumRoot SpgistVacuumRoot::decode(const Record& record) {
    Cursor in(record.main_data);
    const auto count = in.read<std::uint16_t>();
    SpgistRedirection::read(in);
    const SpgistVacuumRoot vacuum{in.read_array<OffsetNumber>(count)};
    in.expect_end();
    return vacuum;
}

void SpgistVacuumRoot::describe(const Record& record, TextBuffer& out) const {
    if (!has_old_spgist_text(record)) {
        out.put("ndelete: ", deleted.size());
    }
}

void SpgistVacuumRoot::write_fields(JsonWriter& json) const {
    json.array("deleted", deleted);
}

SpgistVacuumRedirect SpgistVacuumRedirect::decode(const Record& record) {
    Cursor in(record.main_data);
    SpgistVacuumRedirect vacuum;
    const auto count = in.read<std::uint16_t>();
    vacuum.first_dropped = in.read<OffsetNumber>();
    vacuum.conflict.horizon = in.read<Xid>();
    vacuum.conflict.read_catalog_flag(in, record.version);
    in.align(2);
    vacuum.expired = in.read_array<OffsetNumber>(count);
    in.expect_end();
    return vacuum;
}

void SpgistVacuumRedirect::describe(const Record& record, TextBuffer& out) const {
    if (has_old_spgist_text(record)) {
        out.put("newest XID ", conflict.horizon);
        return;
    }
    out.put(
        "ntoplaceholder: ", expired.size(), ", firstplaceholder: ", first_dropped,
        record.version >= PgVersion::v16 ? ", snapshotConflictHorizon: " : ", newestredirectxid: ",
        conflict.horizon);
    conflict.describe_catalog_flag(record.version, ": ", out);
}

void SpgistVacuumRedirect::write_fields(JsonWriter& json) const {
    conflict.write_fields(json);
    json.array("expired", expired);
    json.field("first_dropped", first_dropped);
}

}  // namespace walkit
