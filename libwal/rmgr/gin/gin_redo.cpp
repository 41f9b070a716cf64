#include "libwal/rmgr/gin/gin_redo.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/index/index_items.h"
#include "heapfile/page/items.h"
#include "libwal/rmgr/block_roles.h"
#include "libwal/rmgr/gin/gin_records.h"

namespace walkit {
namespace {

MutableBytes posting_content(Page page, std::size_t size) {
    if (size > gin_content_capacity) {
        throw DataError("{} bytes do not fit on a page of a posting tree", size);
    }
    return page.slice(gin_content_position, size);
}

void set_posting_content(Page page, Bytes content) {
    copy_bytes(posting_content(page, content.size()).data(), content);
    page.set_lower(gin_content_position + content.size());
}

void append_addresses(std::vector<ItemPointer>& addresses, Bytes stored) {
    for (Cursor in(stored); !in.at_end();) {
        addresses.push_back(ItemPointer::load_from(in.read_bytes(ItemPointer::stored_size).data()));
    }
}

// pg_upgrade keeps leaves from before 9.4, plain arrays of addresses, until their next change.
void compress_old_leaf(Page page) {
    const std::size_t count = special_area<GinSpecial>(page).max_offset;
    std::vector<ItemPointer> addresses;
    append_addresses(addresses, posting_content(page, count * ItemPointer::stored_size));
    set_posting_content(page, addresses.empty() ? ByteVector() : encode_gin_segment(addresses));
    edit_special_area<GinSpecial>(page, [](auto& special) {
        special.max_offset = 0;
        special.flags |= gin_flag::compressed;
    });
}

ByteVector segment_with_addresses(Bytes segment, Bytes added) {
    std::vector<ItemPointer> addresses = decode_gin_segment(segment);
    const auto old_count = std::ssize(addresses);
    append_addresses(addresses, added);
    if (!std::is_sorted(addresses.begin() + old_count, addresses.end())) {
        throw DataError("the addresses to add to a posting list are out of order");
    }
    // Mostly they come after all the old ones.
    if (!std::is_sorted(addresses.begin(), addresses.end())) {
        std::sort(addresses.begin(), addresses.end());
    }
    addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
    return encode_gin_segment(addresses);
}

void change_posting_leaf(const Record& /*record*/, const BlockRef& ref, Page page) {
    using Kind = GinSegmentAction::Kind;
    if ((special_area<GinSpecial>(page).flags & gin_flag::compressed) == 0) {
        compress_old_leaf(page);
    }
    Cursor old(posting_content(page, page.lower() - gin_content_position));
    std::size_t old_segments_read = 0;
    ByteVector content;
    content.reserve(page_size);

    Cursor in(ref.data);
    const auto action_count = in.read<std::uint16_t>();
    if (action_count == 0) {
        throw DataError("the record names no change to the posting leaf");
    }
    for (std::uint16_t i = 0; i < action_count; ++i) {
        const GinSegmentAction action = GinSegmentAction::read(in);
        if (action.segment < old_segments_read) {
            throw DataError("the change to posting list {} is out of order", action.segment);
        }
        for (; old_segments_read < action.segment; ++old_segments_read) {
            append(content, read_gin_segment(old));
        }
        Bytes replaced;
        if (action.kind != Kind::insert) {
            replaced = read_gin_segment(old);
            ++old_segments_read;
        }
        if (action.kind == Kind::add_addresses) {
            append(content, segment_with_addresses(replaced, action.content));
        } else {
            append(content, action.content);
        }
    }
    in.expect_end();
    append(content, old.read_rest());
    set_posting_content(page, content);
}

void build_posting_tree_root(const Record& record, const BlockRef& /*ref*/, Page page) {
    init_index_page(page,
                    GinSpecial{.flags = gin_flag::data | gin_flag::leaf | gin_flag::compressed});
    set_posting_content(page, GinCreatePostingTree::decode(record).segments);
}

void complete_gin_split(const Record& /*record*/, const BlockRef& /*ref*/, Page page) {
    set_special_flags<GinSpecial>(page, gin_flag::incomplete_split, false);
}

// On an inner page the new tuple leads to the left half of the split child, and the tuple that
// led to the whole child now leads to its right half.
void insert_gin_entry(const Record& record, const BlockRef& ref, Page page) {
    const GinEntryInsertion entry = GinEntryInsertion::decode(ref);
    const auto children = GinInsert::decode(record).children;
    if (children && children->right != BlockNumber::invalid) {
        set_tuple_address(page.item(entry.offset), {children->right, 0});
    }
    if (entry.replaces) {
        delete_index_item(page, entry.offset);
    }
    add_item(page, entry.offset, entry.tuple.bytes());
}

// The downlinks from `offset` to the end, on a page that will have room for `spare` more.
MutableBytes downlinks_from(Page page, OffsetNumber offset, std::size_t spare) {
    const std::size_t count = special_area<GinSpecial>(page).max_offset;
    if (offset == 0 || offset > count) {
        throw DataError("no downlink {} on a posting page that has {}", offset, count);
    }
    return posting_content(page, (count + spare) * GinDownlink::stored_size)
        .subspan((offset - 1) * GinDownlink::stored_size);
}

void count_downlinks(Page page, int change) {
    edit_special_area<GinSpecial>(page, [&](auto& special) {
        special.max_offset = static_cast<std::uint16_t>(special.max_offset + change);
        page.set_lower(gin_content_position + special.max_offset * GinDownlink::stored_size);
    });
}

void insert_gin_downlink(const Record& record, const BlockRef& ref, Page page) {
    const GinDownlinkInsertion insertion = GinDownlinkInsertion::decode(ref);
    const MutableBytes tail = downlinks_from(page, insertion.offset, 1);
    if (const auto children = GinInsert::decode(record).children) {
        store(tail.data(), std::rotl(raw(children->right), 16));
    }
    std::memmove(tail.data() + GinDownlink::stored_size, tail.data(),
                 tail.size() - GinDownlink::stored_size);
    copy_bytes(tail.data(), insertion.downlink);
    count_downlinks(page, 1);
}

void drop_gin_downlink(const Record& record, const BlockRef& /*ref*/, Page page) {
    const MutableBytes tail = downlinks_from(page, GinDeletePage::decode(record).parent_offset, 0);
    std::memmove(tail.data(), tail.data() + GinDownlink::stored_size,
                 tail.size() - GinDownlink::stored_size);
    count_downlinks(page, -1);
}

void mark_gin_page_deleted(const Record& record, const BlockRef& /*ref*/, Page page) {
    set_special_flags<GinSpecial>(page, gin_flag::deleted, true);
    page.set_prune_xid(GinDeletePage::decode(record).delete_xid);
}

void set_gin_right_link(Page page, BlockNumber block) {
    edit_special_area<GinSpecial>(page, [&](auto& special) { special.right_link = block; });
}

void bypass_deleted_gin_page(const Record& record, const BlockRef& /*ref*/, Page page) {
    set_gin_right_link(page, GinDeletePage::decode(record).right_link);
}

template <class Decoded>
void rebuild_gin_metapage(const Record& record, const BlockRef& /*ref*/, Page page) {
    init_index_page(page, GinSpecial{.flags = gin_flag::meta});
    set_metapage_data(page, Decoded::decode(record).meta);
}

void append_pending_tuples(Page page, const BlockRef& ref, std::int32_t count) {
    Cursor in(ref.data);
    for (std::int32_t i = 0; i < count; ++i) {
        append_item(page, IndexTuple::read(in).bytes());
    }
    in.expect_end();
}

void extend_pending_list(const Record& record, const BlockRef& ref, Page page) {
    const GinUpdateMetaPage update = GinUpdateMetaPage::decode(record);
    if (update.tuple_count > 0) {
        append_pending_tuples(page, ref, update.tuple_count);
        edit_special_area<GinSpecial>(page, [](auto& special) { ++special.max_offset; });
    } else {
        set_gin_right_link(page, update.new_right_link);
    }
}

void build_pending_page(const Record& record, const BlockRef& ref, Page page) {
    const GinInsertListPage insert = GinInsertListPage::decode(record);
    GinSpecial special{insert.right_link, 0, gin_flag::list};
    // The pages of one heap tuple are written together, and the tuple counts on the last of them.
    if (insert.right_link == BlockNumber::invalid) {
        special.max_offset = 1;
        special.flags |= gin_flag::list_full_row;
    }
    init_index_page(page, special);
    append_pending_tuples(page, ref, insert.tuple_count);
}

void free_pending_page(const Record& /*record*/, const BlockRef& /*ref*/, Page page) {
    init_index_page(page, GinSpecial{.flags = gin_flag::deleted});
}

}  // namespace

void plan_gin_create_posting_tree(const Record& record, Plan& plan) {
    GinCreatePostingTree::decode(record);
    plan_blocks(record, plan, {BlockRole::build(build_posting_tree_root)});
}

void plan_gin_insert(const Record& record, Plan& plan) {
    const GinInsert insert = GinInsert::decode(record);
    const bool is_inner = insert.children.has_value();
    PageRedo redo = insert_gin_entry;
    if (insert.is_posting_tree) {
        redo = is_inner ? insert_gin_downlink : change_posting_leaf;
    }
    plan_blocks(record, plan,
                {BlockRole::edit(redo), BlockRole::edit(complete_gin_split).only_if(is_inner)});
}

void plan_gin_split(const Record& record, Plan& plan) {
    const GinSplit split = GinSplit::decode(record);
    plan_blocks(record, plan,
                {BlockRole::image(), BlockRole::image(), BlockRole::image().only_if(split.is_root),
                 BlockRole::edit(complete_gin_split).only_if(!split.is_leaf)});
}

void plan_gin_vacuum_page(const Record& record, Plan& plan) {
    plan_blocks(record, plan, {BlockRole::image()});
}

void plan_gin_vacuum_posting_leaf(const Record& record, Plan& plan) {
    plan_blocks(record, plan, {BlockRole::edit(change_posting_leaf)});
}

void plan_gin_delete_page(const Record& record, Plan& plan) {
    GinDeletePage::decode(record);
    plan_blocks(record, plan,
                {BlockRole::edit(mark_gin_page_deleted), BlockRole::edit(drop_gin_downlink),
                 BlockRole::edit(bypass_deleted_gin_page)});
}

void plan_gin_update_meta_page(const Record& record, Plan& plan) {
    const GinUpdateMetaPage update = GinUpdateMetaPage::decode(record);
    const bool changes_tail =
        update.tuple_count > 0 || update.previous_tail != BlockNumber::invalid;
    plan_blocks(record, plan,
                {BlockRole::build(rebuild_gin_metapage<GinUpdateMetaPage>),
                 BlockRole::edit(extend_pending_list).only_if(changes_tail)});
}

void plan_gin_insert_list_page(const Record& record, Plan& plan) {
    GinInsertListPage::decode(record);
    plan_blocks(record, plan, {BlockRole::build(build_pending_page)});
}

void plan_gin_delete_list_pages(const Record& record, Plan& plan) {
    const std::int32_t count = GinDeleteListPages::decode(record).deleted_count;
    if (std::ssize(record.blocks) - 1 != count || count < 0 || record.blocks.back().id != count) {
        throw DataError("the block references do not match the {} pages to delete", count);
    }
    for (const BlockRef& ref : record.blocks) {
        const PageRedo redo =
            ref.id == 0 ? rebuild_gin_metapage<GinDeleteListPages> : free_pending_page;
        plan_block(record, ref, BlockRole::build(redo), plan);
    }
}

}  // namespace walkit
