#include "heapfile/inspect/index_fields.h"

#include <algorithm>

#include "heapfile/index/brin_page.h"
#include "heapfile/index/btree_page.h"
#include "heapfile/index/gin_page.h"
#include "heapfile/index/gist_page.h"
#include "heapfile/index/hash_page.h"
#include "heapfile/index/spgist_page.h"
#include "heapfile/inspect/heap_fields.h"

namespace walkit {
namespace {

template <class Special>
bool has_flag(PageView page, std::uint16_t flags) {
    return (special_area<Special>(page).flags & flags) != 0;
}

/// Metapages from before release 11, which pg_upgrade keeps, do not count their data in pd_lower.
template <class Meta>
void start_metapage(FieldList& list) {
    list.start(page_header_size, page_header_size + sizeof(Meta));
}

void describe_btree_page(PageView page, FieldList& list) {
    list.add("btpo_prev", 4);
    list.add("btpo_next", 4);
    list.add("btpo_level", 4);
    list.add_bits("SPLIT_END", 2, btree_flag::split_end, Format::is_set, Mask::vacuum_cycle);
    list.add_bits("HAS_GARBAGE", 2, btree_flag::has_garbage, Format::is_set, Mask::killed_items);
    std::uint16_t other_flags = 0xFFFFU & ~(btree_flag::split_end | btree_flag::has_garbage);
    if (is_freed_index_page(page, PageKind::btree)) {
        list.add_bits("LEAF", 2, btree_flag::leaf, Format::is_set, Mask::freed_page);
        other_flags &= ~btree_flag::leaf;
    }
    list.add_bits("flags", 2, other_flags, Format::flags).flag_names = btree_flag_names;
    list.skip(2);
    list.add("btpo_cycleid", 2, Format::number, Mask::vacuum_cycle);
    if (has_flag<BtreeSpecial>(page, btree_flag::meta)) {
        start_metapage<BtreeMeta>(list);
        list.add("btm_magic", 4, Format::hexadecimal);
        for (const char* name : {"btm_version", "btm_root", "btm_level", "btm_fastroot",
                                 "btm_fastlevel", "btm_last_cleanup"}) {
            list.add(name, 4);
        }
        list.skip(sizeof(BtreeMeta::padding));
        list.add("btm_heap_tuples", 8, Format::real, Mask::old_metapage);
        list.add("btm_allequalimage", 1);
    } else if (has_flag<BtreeSpecial>(page, btree_flag::has_full_xid)) {
        list.start(page_header_size, page.special());
        list.add("safexid", 8);
    }
}

void describe_hash_metapage(FieldList& list) {
    start_metapage<HashMeta>(list);
    list.add("hashm_magic", 4, Format::hexadecimal);
    list.add("hashm_version", 4);
    list.add("hashm_ntuples", 8, Format::real);
    for (const char* name : {"hashm_ffactor", "hashm_bsize", "hashm_bmsize", "hashm_bmshift"}) {
        list.add(name, 2);
    }
    for (const char* name : {"hashm_maxbucket", "hashm_highmask", "hashm_lowmask",
                             "hashm_ovflpoint", "hashm_firstfree", "hashm_nmaps", "hashm_procid"}) {
        list.add(name, 4);
    }
    list.add_array("hashm_spares", std::tuple_size_v<decltype(HashMeta::spares)>, 4,
                   Format::number);
    list.add_array("hashm_mapp", std::tuple_size_v<decltype(HashMeta::bitmaps)>, 4, Format::number);
}

void describe_hash_page(PageView page, FieldList& list) {
    list.add("hasho_prevblkno", 4, Format::block);
    list.add("hasho_nextblkno", 4, Format::block);
    list.add("hasho_bucket", 4, Format::block);
    list.add_flags(hash_flag_names, hash_flag::has_dead_tuples, Mask::killed_items);
    list.add("hasho_page_id", 2, Format::hexadecimal);
    if (has_flag<HashSpecial>(page, hash_flag::meta)) {
        describe_hash_metapage(list);
    } else if (has_flag<HashSpecial>(page, hash_flag::bitmap)) {
        list.start(page_header_size, page.lower());
        list.add_array("bitmap word", list.remaining() / 4, 4, Format::hexadecimal);
    }
}

void describe_gin_metapage(FieldList& list) {
    start_metapage<GinMeta>(list);
    list.add("pending head", 4, Format::block);
    list.add("pending tail", 4, Format::block);
    list.add("tail free size", 4);
    list.add("pending pages", 4);
    list.add("pending heap tuples", 8);
    list.add("total pages", 4);
    list.add("entry pages", 4);
    list.add("data pages", 4);
    list.skip(sizeof(GinMeta::padding));
    list.add("entries", 8);
    list.add("version", 4);
}

void describe_gin_posting_leaf(PageView page, FieldList& list) {
    constexpr std::size_t size_field = 2;
    for (std::uint32_t segment = 0; list.remaining() >= ItemPointer::stored_size + size_field;
         ++segment) {
        list.add("first item of segment", ItemPointer::stored_size, Format::address).index =
            segment;
        const std::size_t size = align_up(page.get<std::uint16_t>(list.position()), 2);
        list.add("size of segment", size_field).index = segment;
        list.add("deltas of segment", std::min(size, list.remaining()), Format::bytes).index =
            segment;
    }
    list.add_rest("content");
}

void describe_gin_posting_page(PageView page, FieldList& list) {
    list.start(gin_right_bound_position, page.special());
    list.add("right bound", ItemPointer::stored_size, Format::address);
    if (has_flag<GinSpecial>(page, gin_flag::compressed)) {
        list.start(gin_content_position, std::max(page.lower(), gin_content_position));
        describe_gin_posting_leaf(page, list);
        return;
    }
    const std::size_t count = special_area<GinSpecial>(page).max_offset;
    list.start(gin_content_position, page.special());
    if (has_flag<GinSpecial>(page, gin_flag::leaf)) {  // As written before 9.4.
        list.add_array("posting", count, ItemPointer::stored_size, Format::address);
        return;
    }
    for (std::uint32_t downlink = 1;
         downlink <= count && list.remaining() >= GinDownlink::stored_size; ++downlink) {
        list.add("child of downlink", 4, Format::split_block).index = downlink;
        list.add("key of downlink", ItemPointer::stored_size, Format::address).index = downlink;
    }
}

void describe_gin_page(PageView page, FieldList& list) {
    const Mask freed = is_freed_index_page(page, PageKind::gin) ? Mask::freed_page : Mask::none;
    list.add("rightlink", 4, Format::block, freed);
    list.add("maxoff", 2, Format::number, freed);
    list.add_flags(gin_flag_names);
    if (has_flag<GinSpecial>(page, gin_flag::meta)) {
        describe_gin_metapage(list);
    } else if (has_flag<GinSpecial>(page, gin_flag::data)) {
        describe_gin_posting_page(page, list);
    }
}

void describe_gist_page(PageView page, FieldList& list) {
    list.add("nsn", 8, Format::lsn, Mask::split_in_progress);
    list.add("rightlink", 4, Format::block);
    list.add_bits("FOLLOW_RIGHT", 2, gist_flag::follow_right, Format::is_set,
                  Mask::split_in_progress);
    constexpr std::uint16_t hints = gist_flag::has_garbage | gist_flag::tuples_deleted;
    list.add_bits("hint flags", 2, hints, Format::flags, Mask::killed_items).flag_names =
        gist_flag_names;
    list.add_bits("flags", 2, 0xFFFFU & ~(gist_flag::follow_right | hints), Format::flags)
        .flag_names = gist_flag_names;
    list.skip(2);
    list.add("gist_page_id", 2, Format::hexadecimal);
    if (has_flag<GistSpecial>(page, gist_flag::deleted)) {
        list.start(page_header_size, page.special());
        list.add("delete xid", 8);
    }
}

void describe_spgist_page(PageView page, FieldList& list) {
    list.add_flags(spgist_flag_names);
    list.add("redirections", 2);
    list.add("placeholders", 2);
    list.add("spgist_page_id", 2, Format::hexadecimal);
    if (has_flag<SpgistSpecial>(page, spgist_flag::meta)) {
        start_metapage<SpgistMeta>(list);
        list.add("magic", 4, Format::hexadecimal);
        for (std::uint32_t slot = 0; list.remaining() != 0; ++slot) {
            list.add("last used page", 4, Format::block, Mask::page_cache).index = slot;
            list.add("free space of last used page", 4, Format::number, Mask::page_cache).index =
                slot;
        }
    }
}

void describe_brin_page(PageView page, FieldList& list) {
    list.add("special padding", 4, Format::hexadecimal);
    list.add_flags(brin_flag_names, brin_flag::evacuate, Mask::evacuation);
    list.add("page type", 2, Format::hexadecimal);
    const BrinPageType type = special_area<BrinSpecial>(page).type;
    if (type == BrinPageType::meta) {
        start_metapage<BrinMeta>(list);
        list.add("magic", 4, Format::hexadecimal);
        list.add("version", 4);
        list.add("pages per range", 4);
        list.add("last range map page", 4);
    } else if (type == BrinPageType::range_map) {
        list.start(page_header_size, page.special());
        list.add_array("range", brin_ranges_per_map_page, ItemPointer::stored_size,
                       Format::address);
    }
}

/// A key is laid out like a row's data, so it is read as one, behind a header made for it.
void describe_key_columns(PageView page, bool has_nulls, std::span<const ColumnRow> columns,
                          FieldList& list) {
    constexpr std::size_t null_bitmap_size = 8;
    constexpr std::size_t header_length = max_align(tuple_header_size + null_bitmap_size);
    ByteVector bytes(header_length);
    if (has_nulls) {
        if (list.remaining() < null_bitmap_size) {
            return;
        }
        copy_bytes(&bytes[tuple_header_size], page.slice(list.position(), null_bitmap_size));
        list.add("null bitmap", null_bitmap_size, Format::bytes);
    }
    append(bytes, page.slice(list.position(), list.remaining()));
    const Tuple row(bytes);
    row.set_infomask(has_nulls ? infomask::has_nulls : 0);
    row.set_infomask2(static_cast<unsigned>(columns.size()));
    row.set_header_length(header_length);
    describe_columns(row, columns, list);
}

void describe_btree_key(PageView page, Bytes item, std::span<const ColumnRow> columns,
                        FieldList& list) {
    // Pivots and posting lists keep counts and places where other tuples keep an address.
    constexpr OffsetNumber count_mask = 0x0FFF;
    constexpr OffsetNumber is_posting_list = 0x2000;
    const auto address = ItemPointer::load_from(item.data());
    const auto info = load<std::uint16_t>(&item[IndexTuple::info_position]);
    const std::size_t start = list.position() - IndexTuple::header_size;
    std::size_t key_end = item.size();
    if ((info & index_tuple_info::method_bit) != 0) {
        if ((address.offset & is_posting_list) != 0) {
            key_end = std::clamp<std::size_t>(raw(address.block), IndexTuple::header_size, key_end);
        } else {
            columns =
                columns.first(std::min<std::size_t>(address.offset & count_mask, columns.size()));
        }
    }
    list.start(list.position(), start + key_end);
    if (!columns.empty()) {
        describe_key_columns(page, (info & index_tuple_info::has_nulls) != 0, columns, list);
    }
    list.add_rest(list.position() == start + IndexTuple::header_size ? "key" : "rest of key");
    list.start(start + key_end, start + item.size());
    list.add_array("posting", list.remaining() / ItemPointer::stored_size, ItemPointer::stored_size,
                   Format::address);
}

void describe_index_tuple(PageView page, PageKind kind, Bytes item,
                          std::span<const ColumnRow> columns, FieldList& list) {
    if (item.size() < IndexTuple::header_size) {
        return;
    }
    list.add("tid", ItemPointer::stored_size, Format::address);
    list.add_bits("size", 2, index_tuple_info::size_mask);
    list.add_bits("flags", 2, 0xFFFFU & ~index_tuple_info::size_mask, Format::flags).flag_names =
        index_tuple_flag_names;
    list.skip(2);
    if (kind == PageKind::btree) {
        describe_btree_key(page, item, columns, list);
    } else if (kind == PageKind::hash) {
        list.add("hash", 4, Format::hexadecimal);
    } else {
        list.add_rest("key");
    }
}

void describe_spgist_tuple(PageView page, Bytes item, FieldList& list) {
    if (item.size() < SpgistInnerHeader::stored_size) {
        return;
    }
    const bool live = spgist_state(item) == SpgistState::live;
    list.add_bits("state", 1, 0x3);
    if (live && !has_flag<SpgistSpecial>(page, spgist_flag::leaf)) {
        list.add_bits("all the same", 2, 0x4, Format::is_set);
        list.add_bits("node count", 2, 0xFFF8);
        list.skip(2);
        list.add("prefix size", 2);
        list.add("size", 2);
        list.add("header padding", 2, Format::hexadecimal);
        list.add("prefix", SpgistInnerHeader::parse(item).prefix_size, Format::bytes);
        list.add_rest("nodes");
        return;
    }
    list.add_bits("size", 4, 0xFFFFFFFC);
    list.skip(4);
    list.add_bits("next offset", 2, spgist_leaf_field::next_offset_mask);
    list.add_bits("flags", 2, 0xFFFFU & ~spgist_leaf_field::next_offset_mask, Format::flags);
    list.skip(2);
    list.add("tid", ItemPointer::stored_size, Format::address);
    if (!live) {
        list.add("xid", 4);
    }
    list.add_rest("key");
}

}  // namespace

void describe_index_page(PageView page, PageKind kind, FieldList& list) {
    list.start(page.special(), page_size);
    switch (kind) {
        case PageKind::btree:
            return describe_btree_page(page, list);
        case PageKind::hash:
            return describe_hash_page(page, list);
        case PageKind::gin:
            return describe_gin_page(page, list);
        case PageKind::gist:
            return describe_gist_page(page, list);
        case PageKind::spgist:
            return describe_spgist_page(page, list);
        default:
            return describe_brin_page(page, list);
    }
}

void describe_index_item(PageView page, PageKind kind, Bytes item,
                         std::span<const ColumnRow> columns, FieldList& list) {
    if (kind == PageKind::spgist) {
        describe_spgist_tuple(page, item, list);
    } else if (kind == PageKind::brin) {
        list.add("first heap block", 4);
        list.add("info", 1, Format::hexadecimal);
        list.add_rest("summary");
    } else {
        describe_index_tuple(page, kind, item, columns, list);
    }
}

bool has_metapage_length_of_some_release(PageView page, PageKind kind) {
    const auto holds = [&](std::size_t size) { return page.lower() == page_header_size + size; };
    if (kind == PageKind::btree && has_flag<BtreeSpecial>(page, btree_flag::meta)) {
        return holds(sizeof(BtreeMeta)) || holds(offsetof(BtreeMeta, all_equal_image));
    }
    return kind == PageKind::spgist && has_flag<SpgistSpecial>(page, spgist_flag::meta) &&
           (holds(sizeof(SpgistMeta)) || holds(0));
}

bool scans_kill_items(PageView page, PageKind kind) {
    return kind == PageKind::hash ||
           (kind == PageKind::btree && has_flag<BtreeSpecial>(page, btree_flag::leaf)) ||
           (kind == PageKind::gist && has_flag<GistSpecial>(page, gist_flag::leaf));
}

bool is_freed_index_page(PageView page, PageKind kind) {
    if (kind == PageKind::btree) {  // From 14 on the primary wipes the page too.
        return has_flag<BtreeSpecial>(page, btree_flag::deleted) &&
               !has_flag<BtreeSpecial>(page, btree_flag::has_full_xid | btree_flag::meta);
    }
    // Only a page of the pending list loses its other flags when it is deleted.
    return kind == PageKind::gin && special_area<GinSpecial>(page).flags == gin_flag::deleted;
}

}  // namespace walkit
