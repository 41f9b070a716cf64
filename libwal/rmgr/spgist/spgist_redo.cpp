#include "libwal/rmgr/spgist/spgist_redo.h"

#include <algorithm>
#include <utility>

#include "heapfile/base/error.h"
#include "heapfile/index/index_items.h"
#include "heapfile/index/index_tuple.h"
#include "heapfile/index/spgist_page.h"
#include "heapfile/page/items.h"
#include "libwal/rmgr/block_roles.h"
#include "libwal/rmgr/spgist/spgist_records.h"

namespace walkit {
namespace {

constexpr ItemPointer leads_nowhere{BlockNumber::invalid, 0};

// A tuple that is not live. It keeps an offset number taken, because other tuples refer to those.
struct Remnant {
    SpgistState state = SpgistState::placeholder;
    ItemPointer target = leads_nowhere;
    Xid xid = Xid::invalid;

    static Remnant after_move(SpgistRedirection redirection, ItemPointer target) {
        return redirection.is_build ? Remnant{}
                                    : Remnant{SpgistState::redirect, target, redirection.xid};
    }
};

void count_remnants(Page page, SpgistState state, std::ptrdiff_t change) {
    edit_special_area<SpgistSpecial>(page, [&](auto& special) {
        if (state == SpgistState::redirect) {
            special.redirections = static_cast<std::uint16_t>(special.redirections + change);
        } else if (state == SpgistState::placeholder) {
            special.placeholders = static_cast<std::uint16_t>(special.placeholders + change);
        }
    });
}

void add_remnant(Page page, OffsetNumber offset, const Remnant& remnant) {
    std::array<Byte, spgist_leaf_header_size> tuple{};
    store(tuple.data(), static_cast<std::uint32_t>(tuple.size() << 2 | raw(remnant.state)));
    remnant.target.store_to(tuple.data() + spgist_leaf_field::address);
    store(tuple.data() + spgist_leaf_field::xid, remnant.xid);
    add_item(page, offset, tuple);
    count_remnants(page, remnant.state, 1);
}

IndexOffsets as_index_offsets(const std::vector<OffsetNumber>& offsets) {
    return IndexOffsets(
        {reinterpret_cast<const Byte*>(offsets.data()), offsets.size() * sizeof(OffsetNumber)});
}

// `offsets` is in chain order; its first tuple, the chain's head, may leave a different remnant.
void replace_with_remnants(Page page, IndexOffsets offsets, const Remnant& head,
                           const Remnant& others, PgVersion version) {
    std::vector<OffsetNumber> rising;
    rising.reserve(offsets.size());
    for (const OffsetNumber offset : offsets) {
        rising.push_back(offset);
    }
    std::sort(rising.begin(), rising.end());
    delete_index_items(page, as_index_offsets(rising), version);
    for (const OffsetNumber offset : rising) {
        add_remnant(page, offset, offset == offsets[0] ? head : others);
    }
}

void replace_spgist_tuple(Page page, OffsetNumber offset, Bytes tuple) {
    delete_index_item(page, offset);
    add_item(page, offset, tuple);
}

// A new tuple goes after the last one, or where a placeholder is.
void place_spgist_tuple(Page page, OffsetNumber offset, Bytes tuple) {
    if (offset > page.item_count()) {
        add_item(page, offset, tuple);
        return;
    }
    if (spgist_state(page.item(offset)) != SpgistState::placeholder) {
        throw DataError("item {} is in use, where a placeholder should be", offset);
    }
    count_remnants(page, SpgistState::placeholder, -1);
    replace_spgist_tuple(page, offset, tuple);
}

Byte* leaf_header(Page page, OffsetNumber offset) {
    const MutableBytes tuple = page.item(offset);
    if (tuple.size() < spgist_leaf_header_size) {
        throw DataError("item {} has {} bytes, too few for a leaf tuple", offset, tuple.size());
    }
    return tuple.data();
}

void chain_leaf_tuple(Page page, OffsetNumber from, OffsetNumber to) {
    constexpr std::uint16_t mask = spgist_leaf_field::next_offset_mask;
    Byte* const field = leaf_header(page, from) + spgist_leaf_field::next_offset;
    store(field, static_cast<std::uint16_t>((load<std::uint16_t>(field) & ~mask) | (to & mask)));
}

void point_parent_at(Page page, SpgistParent parent, ItemPointer target) {
    const MutableBytes tuple = page.item(parent.offset);
    const SpgistInnerHeader header = SpgistInnerHeader::parse(tuple);
    if (parent.node >= header.node_count) {
        throw DataError("inner tuple {} has no node {}", parent.offset, parent.node);
    }
    Cursor nodes(tuple);
    nodes.skip(SpgistInnerHeader::stored_size + header.prefix_size);
    std::size_t position = 0;
    for (std::size_t node = 0; node <= parent.node; ++node) {
        position = nodes.position();
        IndexTuple::read(nodes);
    }
    target.store_to(tuple.data() + position);
}

void init_if_new(const BlockRef& ref, Page page, std::uint16_t flags, bool stores_nulls) {
    if (ref.will_init) {
        init_index_page(page, SpgistSpecial{static_cast<std::uint16_t>(
                                  flags | (stores_nulls ? spgist_flag::nulls : 0))});
    }
}

void add_leaf_tuple(const Record& record, const BlockRef& ref, Page page) {
    const SpgistAddLeaf add = SpgistAddLeaf::decode(record);
    init_if_new(ref, page, spgist_flag::leaf, add.stores_nulls);
    if (add.offset == add.chain_head) {
        replace_spgist_tuple(page, add.offset, add.tuple);
        return;
    }
    place_spgist_tuple(page, add.offset, add.tuple);
    if (add.chain_head != 0) {
        chain_leaf_tuple(page, add.chain_head, add.offset);
    }
}

void link_added_leaf(const Record& record, const BlockRef& /*ref*/, Page page) {
    const SpgistAddLeaf add = SpgistAddLeaf::decode(record);
    point_parent_at(page, add.parent, {record.block(0).block, add.offset});
}

ItemPointer moved_chain_head(const Record& record, const SpgistMoveLeaves& move) {
    return {record.block(1).block, move.inserted[move.inserted.size() - 1]};
}

void remove_moved_chain(const Record& record, const BlockRef& /*ref*/, Page page) {
    const SpgistMoveLeaves move = SpgistMoveLeaves::decode(record);
    replace_with_remnants(page, move.deleted,
                          Remnant::after_move(move.redirection, moved_chain_head(record, move)), {},
                          record.version);
}

void add_moved_chain(const Record& record, const BlockRef& ref, Page page) {
    const SpgistMoveLeaves move = SpgistMoveLeaves::decode(record);
    init_if_new(ref, page, spgist_flag::leaf, move.stores_nulls);
    Cursor tuples(move.tuples);
    for (const OffsetNumber offset : move.inserted) {
        place_spgist_tuple(page, offset, read_spgist_leaf_tuple(tuples));
    }
    tuples.expect_end();
}

void link_moved_chain(const Record& record, const BlockRef& /*ref*/, Page page) {
    const SpgistMoveLeaves move = SpgistMoveLeaves::decode(record);
    point_parent_at(page, move.parent, moved_chain_head(record, move));
}

void grow_inner_tuple(const Record& record, const BlockRef& /*ref*/, Page page) {
    const SpgistAddNode add = SpgistAddNode::decode(record);
    replace_spgist_tuple(page, add.offset, add.tuple);
}

// For all three pages, since the parent can be on any of them.
void move_inner_tuple(const Record& record, const BlockRef& ref, Page page) {
    const SpgistAddNode add = SpgistAddNode::decode(record);
    const ItemPointer target{record.block(1).block, add.new_offset};
    if (ref.id == 0) {
        delete_index_item(page, add.offset);
        add_remnant(page, add.offset, Remnant::after_move(add.redirection, target));
    } else if (ref.id == 1) {
        init_if_new(ref, page, 0, false);
        place_spgist_tuple(page, add.new_offset, add.tuple);
    }
    if (std::cmp_equal(ref.id, add.parent_block_id)) {
        point_parent_at(page, add.parent, target);
    }
}

void add_postfix_tuple(const Record& record, const BlockRef& ref, Page page) {
    const SpgistSplitTuple split = SpgistSplitTuple::decode(record);
    init_if_new(ref, page, 0, false);
    place_spgist_tuple(page, split.postfix_offset, split.postfix);
}

void shorten_prefix_tuple(const Record& record, const BlockRef& ref, Page page) {
    const SpgistSplitTuple split = SpgistSplitTuple::decode(record);
    replace_spgist_tuple(page, split.prefix_offset, split.prefix);
    if (split.is_same_page) {
        add_postfix_tuple(record, ref, page);
    }
}

// For the chain's page and for the second leaf page.
void distribute_leaf_tuples(const Record& record, const BlockRef& ref, Page page) {
    const SpgistPickSplit split = SpgistPickSplit::decode(record);
    const bool is_destination = ref.id == 1;
    init_if_new(ref, page, spgist_flag::leaf, split.stores_nulls);
    if (!is_destination && !split.is_new_source) {
        const ItemPointer inner{record.block(2).block, split.inner_offset};
        replace_with_remnants(page, split.deleted, Remnant::after_move(split.redirection, inner),
                              {}, record.version);
    }
    Cursor tuples(split.leaf_tuples);
    for (std::size_t i = 0; i < split.inserted.size(); ++i) {
        const Bytes tuple = read_spgist_leaf_tuple(tuples);
        if ((split.goes_to_destination[i] != 0) == is_destination) {
            place_spgist_tuple(page, split.inserted[i], tuple);
        }
    }
    tuples.expect_end();
}

void link_new_inner_tuple(const Record& record, const BlockRef& /*ref*/, Page page) {
    const SpgistPickSplit split = SpgistPickSplit::decode(record);
    point_parent_at(page, split.parent, {record.block(2).block, split.inner_offset});
}

void add_new_inner_tuple(const Record& record, const BlockRef& ref, Page page) {
    const SpgistPickSplit split = SpgistPickSplit::decode(record);
    init_if_new(ref, page, 0, split.stores_nulls);
    place_spgist_tuple(page, split.inner_offset, split.inner_tuple);
    if (split.inner_is_parent) {
        link_new_inner_tuple(record, ref, page);
    }
}

void vacuum_leaf_chains(const Record& record, const BlockRef& /*ref*/, Page page) {
    const SpgistVacuumLeaf vacuum = SpgistVacuumLeaf::decode(record);
    const Remnant dead{SpgistState::dead};
    replace_with_remnants(page, vacuum.dead, dead, dead, record.version);
    replace_with_remnants(page, vacuum.placeholders, {}, {}, record.version);
    // A chain's head must keep its offset, so the first survivor trades places with a removed head.
    for (std::size_t i = 0; i < vacuum.moved_from.size(); ++i) {
        const LinePointer survivor = page.line_pointer(vacuum.moved_from[i]);
        page.set_line_pointer(vacuum.moved_from[i], page.line_pointer(vacuum.moved_to[i]));
        page.set_line_pointer(vacuum.moved_to[i], survivor);
    }
    replace_with_remnants(page, vacuum.moved_from, {}, {}, record.version);
    for (std::size_t i = 0; i < vacuum.chained_from.size(); ++i) {
        chain_leaf_tuple(page, vacuum.chained_from[i], vacuum.chained_to[i]);
    }
}

void vacuum_root_leaf(const Record& record, const BlockRef& /*ref*/, Page page) {
    delete_index_items(page, SpgistVacuumRoot::decode(record).deleted, record.version);
}

void expire_redirections(const Record& record, const BlockRef& /*ref*/, Page page) {
    const SpgistVacuumRedirect vacuum = SpgistVacuumRedirect::decode(record);
    for (const OffsetNumber offset : vacuum.expired) {
        Byte* const tuple = leaf_header(page, offset);
        tuple[0] |= raw(SpgistState::placeholder);  // Both state bits. The xid stays.
        leads_nowhere.store_to(tuple + spgist_leaf_field::address);
    }
    count_remnants(page, SpgistState::redirect, -std::ssize(vacuum.expired));
    count_remnants(page, SpgistState::placeholder, std::ssize(vacuum.expired));
    if (vacuum.first_dropped == 0) {
        return;
    }
    std::vector dropped{vacuum.first_dropped};
    while (dropped.back() < page.item_count()) {
        dropped.push_back(static_cast<OffsetNumber>(dropped.back() + 1));
    }
    delete_index_items(page, as_index_offsets(dropped), record.version);
    count_remnants(page, SpgistState::placeholder, -std::ssize(dropped));
}

}  // namespace

void plan_spgist_add_leaf(const Record& record, Plan& plan) {
    const SpgistAddLeaf add = SpgistAddLeaf::decode(record);
    plan_blocks(record, plan,
                {BlockRole::build_or_edit(add.is_new_page, add_leaf_tuple),
                 BlockRole::edit(link_added_leaf).only_if(add.parent.offset != 0)});
}

void plan_spgist_move_leaves(const Record& record, Plan& plan) {
    const bool is_new_page = SpgistMoveLeaves::decode(record).is_new_page;
    plan_blocks(record, plan,
                {BlockRole::edit(remove_moved_chain),
                 BlockRole::build_or_edit(is_new_page, add_moved_chain),
                 BlockRole::edit(link_moved_chain)});
}

void plan_spgist_add_node(const Record& record, Plan& plan) {
    const SpgistAddNode add = SpgistAddNode::decode(record);
    if (record.find_block(1) == nullptr) {
        plan_blocks(record, plan, {BlockRole::edit(grow_inner_tuple)});
        return;
    }
    plan_blocks(record, plan,
                {BlockRole::edit(move_inner_tuple),
                 BlockRole::build_or_edit(add.is_new_page, move_inner_tuple),
                 BlockRole::edit(move_inner_tuple).only_if(add.parent_block_id == 2)});
}

void plan_spgist_split_tuple(const Record& record, Plan& plan) {
    const SpgistSplitTuple split = SpgistSplitTuple::decode(record);
    plan_blocks(record, plan,
                {BlockRole::edit(shorten_prefix_tuple),
                 BlockRole::build_or_edit(split.is_new_page, add_postfix_tuple)
                     .only_if(!split.is_same_page)});
}

void plan_spgist_pick_split(const Record& record, Plan& plan) {
    const SpgistPickSplit split = SpgistPickSplit::decode(record);
    plan_blocks(
        record, plan,
        {BlockRole::build_or_edit(split.is_new_source, distribute_leaf_tuples)
             .only_if(!split.is_root_split),
         BlockRole::build_or_edit(split.is_new_destination, distribute_leaf_tuples).if_present(),
         BlockRole::build_or_edit(split.is_new_inner, add_new_inner_tuple),
         BlockRole::edit(link_new_inner_tuple).if_present()});
}

void plan_spgist_vacuum_leaf(const Record& record, Plan& plan) {
    SpgistVacuumLeaf::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(vacuum_leaf_chains)});
}

void plan_spgist_vacuum_root(const Record& record, Plan& plan) {
    SpgistVacuumRoot::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(vacuum_root_leaf)});
}

void plan_spgist_vacuum_redirect(const Record& record, Plan& plan) {
    SpgistVacuumRedirect::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(expire_redirections)});
}

}  // namespace walkit
