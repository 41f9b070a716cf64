#include "heapfile/index/btree_file.h"

#include "heapfile/index/page_kind.h"
#include "heapfile/page/checksum.h"

namespace walkit {

namespace {

BtreeSpecial any_btree_special(PageView page) {
    if (page.is_new()) {
        throw DataError("the tree needs this page, but it is all zeros");
    }
    if (page_kind(page) != PageKind::btree) {
        throw DataError("it is not a B-tree page");
    }
    return special_area<BtreeSpecial>(page);
}

}  // namespace

BtreeMeta btree_meta_of(PageView page) {
    constexpr std::uint32_t oldest_version = 2;
    // An inner page has at least two children, unless pages were deleted.
    constexpr std::uint32_t highest_level = 64;
    const BtreeSpecial special = any_btree_special(page);
    const auto meta = metapage_data<BtreeMeta>(page);
    if ((special.flags & btree_flag::meta) == 0 || meta.magic != btree_magic) {
        throw DataError("it is not a B-tree's metapage");
    }
    if (meta.version < oldest_version || meta.version > btree_current_version) {
        throw DataError("the metapage has the unknown version {}", meta.version);
    }
    if (meta.level > highest_level || meta.fast_level > meta.level ||
        (meta.root == btree_no_page) != (meta.fast_root == btree_no_page)) {
        throw DataError(
            "the metapage has the root at block {} on level {}, and the fast root at block {} on "
            "level {}",
            meta.root, meta.level, meta.fast_root, meta.fast_level);
    }
    return meta;
}

BtreeSpecial btree_special_of(PageView page, std::uint32_t level) {
    const BtreeSpecial special = any_btree_special(page);
    if ((special.flags & (btree_flag::deleted | btree_flag::meta)) != 0) {
        throw DataError("the tree leads to this page, but it is {}",
                        (special.flags & btree_flag::meta) != 0 ? "a metapage" : "deleted");
    }
    if (special.level != level || ((special.flags & btree_flag::leaf) != 0) != (level == 0)) {
        throw DataError("the tree has this page on level {}, but it is {} page of level {}", level,
                        (special.flags & btree_flag::leaf) != 0 ? "a leaf" : "an inner",
                        special.level);
    }
    if (page.item_count() < special.first_data_item() - (level == 0 ? 1 : 0)) {
        throw DataError("it lacks its high key or its first downlink");
    }
    return special;
}

void BtreeFile::read_any(BlockNumber block, Page out) const {
    if (raw(block) >= block_count_) {
        throw DataError("the tree needs this page, but the file has only {}",
                        counted(block_count_, "block"));
    }
    pages_.read(block, out);
    if (const std::optional<std::string> fault = find_page_fault(out, block, has_checksums_)) {
        throw UnreadablePage("{}", *fault);
    }
}

BtreeMeta BtreeFile::read_meta() const {
    PageBuffer buffer;
    read_any(btree_no_page, buffer.page());
    return btree_meta_of(buffer.page());
}

BtreeSpecial BtreeFile::read_page(BlockNumber block, std::uint32_t level, Page out) const {
    read_any(block, out);
    return btree_special_of(out, level);
}

}  // namespace walkit
