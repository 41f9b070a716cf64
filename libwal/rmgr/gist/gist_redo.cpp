#include "libwal/rmgr/gist/gist_redo.h"

#include "heapfile/base/error.h"
#include "heapfile/index/gist_page.h"
#include "heapfile/index/index_items.h"
#include "heapfile/index/index_tuple.h"
#include "heapfile/page/items.h"
#include "libwal/rmgr/block_roles.h"
#include "libwal/rmgr/gist/gist_records.h"

namespace walkit {
namespace {

void complete_gist_split(const Record& record, const BlockRef& /*ref*/, Page page) {
    edit_special_area<GistSpecial>(page, [&](auto& special) { special.set_nsn(record.end_lsn); });
    set_special_flags<GistSpecial>(page, gist_flag::follow_right, false);
}

// The new NSN is the record's own LSN, which no image inside the record can hold.
constexpr BlockRole split_gist_child =
    BlockRole::edit(complete_gist_split).even_after_image().if_present();

void append_gist_tuples(Page page, Cursor& in, std::uint32_t count) {
    for (std::uint32_t i = 0; i < count; ++i) {
        append_item(page, IndexTuple::read(in).bytes());
    }
}

/// Nothing reads this flag. Release 15.20 stopped setting it; the others tested still do.
void mark_tuples_deleted(Page page, PgVersion version) {
    if (version != PgVersion::v15) {
        set_special_flags<GistSpecial>(page, gist_flag::tuples_deleted, true);
    }
}

void update_gist_page(const Record& record, const BlockRef& ref, Page page) {
    const GistPageUpdate update = GistPageUpdate::decode(record);
    Cursor in(ref.data);
    const IndexOffsets deleted = in.read_array<OffsetNumber>(update.deleted_count);
    if (deleted.size() == 1 && update.inserted_count == 1) {
        overwrite_index_item(page, deleted[0], IndexTuple::read(in).bytes());
    } else {
        delete_index_items(page, deleted, record.version);
        if (!deleted.empty() && (special_area<GistSpecial>(page).flags & gist_flag::leaf) != 0) {
            mark_tuples_deleted(page, record.version);
        }
        append_gist_tuples(page, in, update.inserted_count);
    }
    in.expect_end();
}

void delete_dead_gist_tuples(const Record& record, const BlockRef& /*ref*/, Page page) {
    delete_index_items(page, GistDelete::decode(record).deleted, record.version);
    set_special_flags<GistSpecial>(page, gist_flag::has_garbage, false);
    mark_tuples_deleted(page, record.version);
}

void build_split_gist_page(const Record& record, const BlockRef& ref, Page page) {
    const GistPageSplit split = GistPageSplit::decode(record);
    GistSpecial special;
    special.set_nsn(split.nsn);
    if (ref.block != gist_root_block) {
        const BlockRef* next = record.find_block(ref.id + 1);
        special.right_link = next != nullptr ? next->block : split.right_link;
        special.flags = split.is_leaf ? gist_flag::leaf : 0;
        // A new root already has its children's downlinks.
        if (next != nullptr && split.marks_follow_right &&
            record.block(1).block != gist_root_block) {
            special.flags |= gist_flag::follow_right;
        }
    }
    init_index_page(page, special);
    Cursor in(ref.data);
    append_gist_tuples(page, in, in.read<std::uint32_t>());
    in.expect_end();
}

void mark_gist_leaf_deleted(const Record& record, const BlockRef& /*ref*/, Page page) {
    set_special_flags<GistSpecial>(page, gist_flag::deleted, true);
    set_metapage_data(page, GistPageDelete::decode(record).delete_xid);
}

void drop_gist_downlink(const Record& record, const BlockRef& /*ref*/, Page page) {
    delete_index_item(page, GistPageDelete::decode(record).downlink_offset);
}

}  // namespace

void read_gist_page_update(const Record& record, const BlockRef& ref) {
    if (ref.id == 0) {
        const GistPageUpdate update = GistPageUpdate::decode(record);
        Cursor in(ref.data);
        in.read_array<OffsetNumber>(update.deleted_count);
        for (std::uint32_t i = 0; i < update.inserted_count; ++i) {
            IndexTuple::read(in);
        }
        in.expect_end();
    }
}

void plan_gist_page_update(const Record& record, Plan& plan) {
    GistPageUpdate::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(update_gist_page), split_gist_child});
}

void plan_gist_delete(const Record& record, Plan& plan) {
    GistDelete::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(delete_dead_gist_tuples)});
}

void plan_gist_page_reuse(const Record& record, Plan& plan) {
    GistPageReuse::decode(record);
    plan_blocks(record, plan, {});
}

void plan_gist_page_split(const Record& record, Plan& plan) {
    const std::size_t count = GistPageSplit::decode(record).page_count;
    const std::size_t children = record.find_block(0) != nullptr ? 1 : 0;
    if (count == 0 || record.blocks.size() != count + children ||
        record.blocks.back().id != count) {
        throw DataError("the block references do not match a split into {} pages", count);
    }
    for (const BlockRef& ref : record.blocks) {
        plan_block(record, ref,
                   ref.id == 0 ? split_gist_child : BlockRole::build(build_split_gist_page), plan);
    }
}

void plan_gist_page_delete(const Record& record, Plan& plan) {
    GistPageDelete::decode(record);
    plan_blocks(record, plan,
                {BlockRole::edit(mark_gist_leaf_deleted), BlockRole::edit(drop_gist_downlink)});
}

// The record only uses up an LSN, for an index whose pages are not logged.
void plan_gist_assign_lsn(const Record& record, Plan& plan) {
    plan_blocks(record, plan, {});
}

}  // namespace walkit
