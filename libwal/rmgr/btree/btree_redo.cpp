#include "libwal/rmgr/btree/btree_redo.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/index/index_items.h"
#include "heapfile/page/items.h"
#include "libwal/rmgr/block_roles.h"
#include "libwal/rmgr/btree/btree_records.h"

namespace walkit {
namespace {

std::uint16_t leaf_flag_at(std::uint32_t level) {
    return level == 0 ? btree_flag::leaf : 0;
}

// `tuples` is the item area of a page as the server built it, so the first item comes last.
void fill_from_item_area(Page page, Bytes tuples) {
    std::size_t count = 0;
    for (Cursor in(tuples); !in.at_end(); ++count) {
        IndexTuple::read_aligned(in);
    }
    if (tuples.size() + count * line_pointer_size > page.hole_size()) {
        throw DataError("{} tuples of {} bytes in all do not fit on a page", count, tuples.size());
    }
    const std::size_t upper = page.special() - tuples.size();
    page.write(upper, tuples);
    page.set_upper(upper);
    page.set_lower(PageView::line_pointer_position(count + 1));
    for (Cursor in(tuples); !in.at_end(); --count) {
        const auto start = static_cast<std::uint16_t>(upper + in.position());
        const auto length = static_cast<std::uint16_t>(IndexTuple::read(in).size());
        page.set_line_pointer(static_cast<OffsetNumber>(count), {start, ItemState::normal, length});
    }
}

// The new tuple's address belongs at `position` in a posting list, which must not grow. So it
// pushes the list's last address out, and the new tuple takes that one, which is returned.
ItemPointer swap_into_posting_list(MutableBytes item, std::size_t position, IndexTuple tuple) {
    const BtreeLeafTuple list = BtreeLeafTuple::parse(IndexTuple(item));
    const std::size_t count = list.address_count();
    if (!list.is_posting_list || position == 0 || position >= count) {
        throw DataError("cannot split a posting list of {} addresses at {}", count, position);
    }
    const ItemPointer last = ItemPointer::load_from(list.address_range(count - 1, count).data());
    const Bytes pushed = list.address_range(position, count - 1);
    Byte* const gap = item.data() + (pushed.data() - item.data());
    std::memmove(gap + ItemPointer::stored_size, gap, pushed.size());
    tuple.address().store_to(gap);
    return last;
}

void add_with_address(Page page, OffsetNumber offset, IndexTuple tuple, ItemPointer address) {
    add_item(page, offset, tuple.bytes());
    address.store_to(page.item(offset).data());
}

void rebuild_btree_metapage(const Record& record, const BlockRef& ref, Page page) {
    init_index_page(page, BtreeSpecial{.flags = btree_flag::meta});
    set_metapage_data(page, decode_btree_meta(ref, record.version));
}

void complete_child_split(const Record& /*record*/, const BlockRef& /*ref*/, Page page) {
    set_special_flags<BtreeSpecial>(page, btree_flag::incomplete_split, false);
}

Bytes inserted_btree_tuple(const BlockRef& ref) {
    if (ref.data.size() < IndexTuple::header_size) [[unlikely]] {
        throw DataError("an index tuple cannot have {} bytes", ref.data.size());
    }
    return ref.data;
}

struct PostingInsertion {
    std::uint16_t position;
    IndexTuple tuple;

    static PostingInsertion decode(const BlockRef& ref) {
        Cursor in(ref.data);
        const PostingInsertion insertion{in.read<std::uint16_t>(), IndexTuple::read(in)};
        in.expect_end();
        return insertion;
    }
};

struct LeftHalfKeys {
    std::optional<IndexTuple> new_tuple;
    IndexTuple high_key;

    static LeftHalfKeys decode(const BtreeSplit& split, const BlockRef& ref) {
        Cursor in(ref.data);
        const bool has_new = split.new_item_on_left || split.posting_offset != 0;
        const LeftHalfKeys keys{
            has_new ? std::optional(IndexTuple::read_aligned(in)) : std::nullopt,
            IndexTuple::read_aligned(in)};
        in.expect_end();
        return keys;
    }
};

void insert_btree_tuple(const Record& record, const BlockRef& ref, Page page) {
    add_item(page, BtreeInsert::decode(record).offset, inserted_btree_tuple(ref));
}

void insert_into_posting_list(const Record& record, const BlockRef& ref, Page page) {
    const OffsetNumber offset = BtreeInsert::decode(record).offset;
    const auto [position, tuple] = PostingInsertion::decode(ref);
    const MutableBytes list = page.item(static_cast<OffsetNumber>(offset - 1));
    add_with_address(page, offset, tuple, swap_into_posting_list(list, position, tuple));
}

// The server builds the left half on a zeroed page, so nothing stale survives.
void keep_left_half(const Record& record, const BlockRef& ref, Page page) {
    const BtreeSplit split = BtreeSplit::decode(record);
    PageBuffer copy;
    const Page old = copy.page();
    old.copy_from(page);

    const auto [new_tuple, high_key] = LeftHalfKeys::decode(split, ref);
    ItemPointer new_address;
    if (new_tuple) {
        new_address = split.posting_offset == 0
                          ? new_tuple->address()
                          : swap_into_posting_list(
                                old.item(static_cast<OffsetNumber>(split.new_item_offset - 1)),
                                split.posting_offset, *new_tuple);
    }

    const auto old_special = special_area<BtreeSpecial>(old);
    const auto flags =
        static_cast<std::uint16_t>(btree_flag::incomplete_split | leaf_flag_at(split.level));
    init_index_page(
        page, BtreeSpecial{old_special.previous, record.block(1).block, old_special.level, flags});
    append_item(page, high_key.bytes());
    const OffsetNumber first = old_special.first_data_item();
    for (OffsetNumber offset = first; offset < split.first_right_offset; ++offset) {
        if (new_tuple && split.new_item_on_left && offset == split.new_item_offset) {
            add_with_address(page, page.item_count() + 1, *new_tuple, new_address);
        }
        append_item(page, old.item(offset));
    }
    if (new_tuple && split.new_item_on_left &&
        split.new_item_offset == std::max(first, split.first_right_offset)) {
        add_with_address(page, page.item_count() + 1, *new_tuple, new_address);
    }
}

void build_right_half(const Record& record, const BlockRef& ref, Page page) {
    const std::uint32_t level = BtreeSplit::decode(record).level;
    const BlockRef* sibling = record.find_block(2);
    const BlockNumber next = sibling != nullptr ? sibling->block : btree_no_page;
    init_index_page(page, BtreeSpecial{record.block(0).block, next, level, leaf_flag_at(level)});
    fill_from_item_area(page, ref.data);
}

void link_back_to_right_half(const Record& record, const BlockRef& /*ref*/, Page page) {
    edit_special_area<BtreeSpecial>(
        page, [&](auto& special) { special.previous = record.block(1).block; });
}

void append_merged(Page page, PageView old, BtreeDedup::Interval interval) {
    if (interval.count < 2) {
        throw DataError("cannot merge {} tuples into a posting list", interval.count);
    }
    BtreeLeafBuilder merged(BtreeLeafTuple::parse(IndexTuple(old.item(interval.first_offset))).key);
    for (std::uint16_t i = 0; i < interval.count; ++i) {
        const Bytes item = old.item(static_cast<OffsetNumber>(interval.first_offset + i));
        merged.add_addresses(BtreeLeafTuple::parse(IndexTuple(item)).addresses);
    }
    append_item(page, merged.finish());
}

void deduplicate(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BtreeDedup dedup = BtreeDedup::decode(record);
    page.require_sound_bounds();
    PageBuffer copy;
    const Page old = copy.page();
    old.copy_from(page);

    const auto special = special_area<BtreeSpecial>(old);
    init_index_page(page, special);
    set_special_flags<BtreeSpecial>(page, btree_flag::has_garbage, false);
    OffsetNumber offset = special.first_data_item();
    if (offset > btree_high_key) {
        append_item(page, old.item(btree_high_key));
    }
    std::size_t merged = 0;
    while (offset <= old.item_count()) {
        if (merged < dedup.interval_count && dedup.intervals[merged].first_offset == offset) {
            append_merged(page, old, dedup.intervals[merged]);
            offset += dedup.intervals[merged++].count;
        } else {
            append_item(page, IndexTuple(old.item(offset++)).bytes());
        }
    }
    if (merged != dedup.interval_count) {
        throw DataError("no run of tuples starts at item {}", dedup.intervals[merged].first_offset);
    }
}

void shrink_posting_list(Page page, OffsetNumber offset,
                         PackedArray<std::uint16_t> removed_positions) {
    const BtreeLeafTuple list = BtreeLeafTuple::parse(IndexTuple(page.item(offset)));
    BtreeLeafBuilder kept(list.key);
    std::size_t next = 0;
    for (const std::size_t position : removed_positions) {
        kept.add_addresses(list.address_range(next, position));
        next = position + 1;
    }
    kept.add_addresses(list.address_range(next, list.address_count()));
    overwrite_index_item(page, offset, kept.finish());
}

void remove_btree_tuples(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BtreeRemoval removal = BtreeRemoval::decode(record);
    if (!removal.has_lists && (removal.deleted_count != 0 || removal.updated_count != 0)) {
        throw DataError("the list of tuples to remove is missing");
    }
    Cursor updates(removal.updates);
    for (const OffsetNumber offset : removal.updated) {
        shrink_posting_list(page, offset, BtreeRemoval::next_update(updates));
    }
    updates.expect_end();
    delete_index_items(page, removal.deleted, record.version);
    set_special_flags<BtreeSpecial>(page, btree_flag::has_garbage, false);
    if (!removal.conflict && record.version >= PgVersion::v18) {
        edit_special_area<BtreeSpecial>(page, [](auto& special) { special.cycle_id = 0; });
    }
}

// Its only item is a high key with no columns, which points at the top of the doomed branch.
void build_half_dead_leaf(Page page, BlockNumber left, BlockNumber right, BlockNumber top_parent) {
    init_index_page(page, BtreeSpecial{left, right, 0, btree_flag::half_dead | btree_flag::leaf});
    std::array<Byte, IndexTuple::header_size> high_key{};
    ItemPointer{top_parent, 0}.store_to(high_key.data());
    store<std::uint16_t>(high_key.data() + IndexTuple::info_position,
                         IndexTuple::header_size | index_tuple_info::method_bit);
    append_item(page, high_key);
}

void mark_leaf_half_dead(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BtreeMarkHalfDead mark = BtreeMarkHalfDead::decode(record);
    build_half_dead_leaf(page, mark.left, mark.right, mark.top_parent);
}

// The doomed child's key range goes to its right sibling, whose own pivot tuple is removed.
void drop_btree_downlink(const Record& record, const BlockRef& /*ref*/, Page page) {
    const OffsetNumber offset = BtreeMarkHalfDead::decode(record).parent_offset;
    const auto next = static_cast<OffsetNumber>(offset + 1);
    set_downlink(page.item(offset), IndexTuple(page.item(next)).address().block);
    delete_index_item(page, next);
}

void build_deleted_btree_page(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BtreeUnlinkPage unlink = BtreeUnlinkPage::decode(record);
    if (unlink.level && unlink.safe_xid_epoch) {
        const auto flags = static_cast<std::uint16_t>(
            btree_flag::deleted | btree_flag::has_full_xid | leaf_flag_at(*unlink.level));
        init_index_page(page, BtreeSpecial{unlink.left, unlink.right, *unlink.level, flags});
        set_metapage_data(page, full_xid(*unlink.safe_xid_epoch, unlink.safe_xid));
    } else {
        init_index_page(page, BtreeSpecial{unlink.left, unlink.right, raw(unlink.safe_xid),
                                           btree_flag::deleted});
    }
}

void bypass_from_left(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BlockNumber right = BtreeUnlinkPage::decode(record).right;
    edit_special_area<BtreeSpecial>(page, [&](auto& special) { special.next = right; });
}

void bypass_from_right(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BlockNumber left = BtreeUnlinkPage::decode(record).left;
    edit_special_area<BtreeSpecial>(page, [&](auto& special) { special.previous = left; });
}

void lower_top_parent(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BtreeUnlinkPage unlink = BtreeUnlinkPage::decode(record);
    build_half_dead_leaf(page, unlink.leaf_left, unlink.leaf_right, unlink.leaf_top_parent);
}

void build_btree_root(const Record& record, const BlockRef& ref, Page page) {
    const std::uint32_t level = BtreeNewRoot::decode(record).level;
    const auto flags = static_cast<std::uint16_t>(btree_flag::root | leaf_flag_at(level));
    init_index_page(page, BtreeSpecial{.level = level, .flags = flags});
    if (level > 0) {
        fill_from_item_area(page, ref.data);
    }
}

}  // namespace

void read_btree_insertion(const Record& record, const BlockRef& ref) {
    if (record.opcode() == btree_opcode::insert_posting) {
        PostingInsertion::decode(ref);
    } else if (ref.id == 0) {
        inserted_btree_tuple(ref);
    }
}

void read_btree_split_keys(const Record& record, const BlockRef& ref) {
    if (ref.id == 0) {
        LeftHalfKeys::decode(BtreeSplit::decode(record), ref);
    }
}

void plan_btree_insert_leaf(const Record& record, Plan& plan) {
    BtreeInsert::decode(record);
    // The commonest index record goes round the general checks when it plainly passes them.
    if (record.blocks.size() == 1 && record.blocks[0].id == 0 && !record.blocks[0].will_init) {
        plan.change(record, record.blocks[0], insert_btree_tuple);
    } else {
        plan_blocks(record, plan, {BlockRole::edit(insert_btree_tuple)});
    }
}

void plan_btree_insert_upper(const Record& record, Plan& plan) {
    BtreeInsert::decode(record);
    plan_blocks(record, plan,
                {BlockRole::edit(insert_btree_tuple), BlockRole::edit(complete_child_split),
                 BlockRole::build(rebuild_btree_metapage)
                     .only_if(record.opcode() == btree_opcode::insert_meta)});
}

void plan_btree_insert_posting(const Record& record, Plan& plan) {
    BtreeInsert::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(insert_into_posting_list)});
}

void plan_btree_split(const Record& record, Plan& plan) {
    const bool is_inner = BtreeSplit::decode(record).level > 0;
    plan_blocks(record, plan,
                {BlockRole::edit(keep_left_half), BlockRole::build(build_right_half),
                 BlockRole::edit(link_back_to_right_half).if_present(),
                 BlockRole::edit(complete_child_split).only_if(is_inner)});
}

void plan_btree_dedup(const Record& record, Plan& plan) {
    BtreeDedup::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(deduplicate)});
}

void plan_btree_removal(const Record& record, Plan& plan) {
    BtreeRemoval::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(remove_btree_tuples)});
}

void plan_btree_mark_half_dead(const Record& record, Plan& plan) {
    BtreeMarkHalfDead::decode(record);
    plan_blocks(record, plan,
                {BlockRole::build(mark_leaf_half_dead), BlockRole::edit(drop_btree_downlink)});
}

void plan_btree_unlink_page(const Record& record, Plan& plan) {
    const bool has_left = BtreeUnlinkPage::decode(record).left != btree_no_page;
    const bool has_meta = record.opcode() == btree_opcode::unlink_page_meta;
    plan_blocks(
        record, plan,
        {BlockRole::build(build_deleted_btree_page),
         BlockRole::edit(bypass_from_left).only_if(has_left), BlockRole::edit(bypass_from_right),
         BlockRole::build(lower_top_parent).if_present(),
         BlockRole::build(rebuild_btree_metapage).only_if(has_meta)});
}

void plan_btree_new_root(const Record& record, Plan& plan) {
    const bool has_children = BtreeNewRoot::decode(record).level > 0;
    plan_blocks(record, plan,
                {BlockRole::build(build_btree_root),
                 BlockRole::edit(complete_child_split).only_if(has_children),
                 BlockRole::build(rebuild_btree_metapage)});
}

void plan_btree_reuse_page(const Record& record, Plan& plan) {
    BtreeReusePage::decode(record);
    plan_blocks(record, plan, {});
}

void plan_btree_meta_cleanup(const Record& record, Plan& plan) {
    plan_blocks(record, plan, {BlockRole::build(rebuild_btree_metapage)});
}

}  // namespace walkit
