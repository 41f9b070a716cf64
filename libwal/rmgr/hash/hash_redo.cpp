#include "libwal/rmgr/hash/hash_redo.h"

#include <algorithm>
#include <cmath>

#include "heapfile/base/error.h"
#include "heapfile/index/hash_page.h"
#include "heapfile/index/index_items.h"
#include "heapfile/index/index_tuple.h"
#include "heapfile/page/items.h"
#include "libwal/rmgr/block_roles.h"
#include "libwal/rmgr/hash/hash_records.h"

namespace walkit {
namespace {

constexpr std::size_t hash_page_capacity = page_size - page_header_size - sizeof(HashSpecial);

template <class Edit>
void edit_hash_meta(Page page, Edit edit) {
    auto meta = metapage_data<HashMeta>(page);
    edit(meta);
    page.set(page_header_size, meta);
}

// Every insertion changes this one field, so it does not go through a copy of the whole struct.
constexpr std::size_t tuple_total_position = page_header_size + offsetof(HashMeta, tuples);

void add_to_tuple_total(Page page, double count) {
    page.set(tuple_total_position, page.get<double>(tuple_total_position) + count);
}

std::uint32_t& spare_count(HashMeta& meta, std::uint32_t split_point) {
    if (split_point >= meta.spares.size()) {
        throw DataError("a hash index has no split point {}", split_point);
    }
    return meta.spares[split_point];
}

void list_bitmap(HashMeta& meta, BlockNumber block) {
    if (meta.bitmap_count >= meta.bitmaps.size()) {
        throw DataError("the metapage has no room for another bitmap page");
    }
    meta.bitmaps[meta.bitmap_count++] = block;
}

std::uint32_t logged_number(const BlockRef& ref) {
    Cursor in(ref.data);
    const auto number = in.read<std::uint32_t>();
    in.expect_end();
    return number;
}

struct SplitPoint {
    std::uint32_t number;
    std::uint32_t buckets;
};

// The index doubles at each split point up to 512 buckets; after that, at every fourth.
SplitPoint first_split_point_holding(std::uint32_t wanted_buckets) {
    constexpr std::uint32_t last_doubling = 512;
    SplitPoint point{0, 1};
    while (point.buckets < wanted_buckets) {
        ++point.number;
        point.buckets +=
            point.buckets < last_doubling ? point.buckets : std::bit_floor(point.buckets) / 4;
    }
    return point;
}

void build_hash_metapage(const Record& record, const BlockRef& /*ref*/, Page page) {
    const HashInitMetaPage init = HashInitMetaPage::decode(record);
    const double needed = init.tuples / init.fill_factor;
    if (init.fill_factor == 0 || std::isnan(needed)) {
        throw DataError("cannot size a hash index for {} tuples at {} a bucket", init.tuples,
                        init.fill_factor);
    }
    constexpr double most_buckets = 1 << 30;
    const SplitPoint point = first_split_point_holding(
        static_cast<std::uint32_t>(std::clamp(needed, 2.0, most_buckets)));
    constexpr std::size_t bitmap_size = std::bit_floor(hash_page_capacity);

    HashMeta meta;
    meta.fill_factor = init.fill_factor;
    meta.bucket_size = hash_page_capacity;
    meta.bitmap_size = bitmap_size;
    meta.bitmap_shift = std::countr_zero(bitmap_size * 8);
    meta.max_bucket = point.buckets - 1;
    meta.high_mask = std::bit_ceil(point.buckets + 1) - 1;
    meta.low_mask = meta.high_mask >> 1;
    meta.overflow_point = point.number;
    meta.hash_function = init.hash_function;
    spare_count(meta, point.number) = 1;  // The first bitmap page.
    init_index_page(page, HashSpecial{.flags = hash_flag::meta});
    set_metapage_data(page, meta);
}

// A set bit means "in use", and pages that do not exist yet count as such.
void build_bitmap(Page page, std::size_t size) {
    if (size > hash_page_capacity) {
        throw DataError("a bitmap of {} bytes does not fit on a page", size);
    }
    init_index_page(page, HashSpecial{.flags = hash_flag::bitmap});
    std::memset(page.data() + page_header_size, 0xFF, size);
    page.set_lower(page_header_size + size);
}

void set_bitmap_bit(Page page, std::uint32_t bit, bool in_use) {
    if (bit / 8 >= hash_page_capacity) {
        throw DataError("a bitmap page has no bit {}", bit);
    }
    Byte& bits = page.data()[page_header_size + bit / 8];
    const int mask = 1 << bit % 8;
    bits = static_cast<Byte>(in_use ? bits | mask : bits & ~mask);
}

void build_first_bitmap(const Record& record, const BlockRef& /*ref*/, Page page) {
    build_bitmap(page, HashInitBitmapPage::decode(record).bitmap_size);
}

void list_first_bitmap(const Record& /*record*/, const BlockRef& /*ref*/, Page page) {
    // It follows the metapage and all the buckets.
    edit_hash_meta(page,
                   [](HashMeta& meta) { list_bitmap(meta, BlockNumber{meta.max_bucket + 2}); });
}

void insert_hash_tuple(const Record& record, const BlockRef& ref, Page page) {
    add_item(page, HashInsert::decode(record).offset, ref.data);
}

void count_inserted_tuple(const Record& /*record*/, const BlockRef& /*ref*/, Page page) {
    add_to_tuple_total(page, 1);
}

void build_overflow_page(const Record& record, const BlockRef& ref, Page page) {
    init_index_page(page, HashSpecial{.previous = record.block(1).block,
                                      .bucket = logged_number(ref),
                                      .flags = hash_flag::overflow});
}

void link_overflow_page(const Record& record, const BlockRef& /*ref*/, Page page) {
    edit_special_area<HashSpecial>(page,
                                   [&](auto& special) { special.next = record.block(0).block; });
}

void mark_overflow_page_used(const Record& /*record*/, const BlockRef& ref, Page page) {
    set_bitmap_bit(page, logged_number(ref), true);
}

void build_further_bitmap(const Record& record, const BlockRef& /*ref*/, Page page) {
    build_bitmap(page, HashAddOverflowPage::decode(record).bitmap_size);
}

void count_overflow_page(const Record& record, const BlockRef& ref, Page page) {
    edit_hash_meta(page, [&](HashMeta& meta) {
        meta.first_free = logged_number(ref);
        if (HashAddOverflowPage::decode(record).reuses_free_page) {
            return;
        }
        ++spare_count(meta, meta.overflow_point);
        if (const BlockRef* bitmap = record.find_block(3)) {
            ++spare_count(meta, meta.overflow_point);
            list_bitmap(meta, bitmap->block);
        }
    });
}

void start_bucket_split(const Record& record, const BlockRef& /*ref*/, Page page) {
    const HashSplitAllocatePage split = HashSplitAllocatePage::decode(record);
    edit_special_area<HashSpecial>(page, [&](auto& special) {
        special.previous = BlockNumber{split.new_bucket};
        special.flags = split.old_bucket_flags;
    });
}

void build_new_bucket(const Record& record, const BlockRef& /*ref*/, Page page) {
    const HashSplitAllocatePage split = HashSplitAllocatePage::decode(record);
    init_index_page(page, HashSpecial{.previous = BlockNumber{split.new_bucket},
                                      .bucket = split.new_bucket,
                                      .flags = split.new_bucket_flags});
}

void count_new_bucket(const Record& record, const BlockRef& ref, Page page) {
    const HashSplitAllocatePage split = HashSplitAllocatePage::decode(record);
    Cursor in(ref.data);
    edit_hash_meta(page, [&](HashMeta& meta) {
        meta.max_bucket = split.new_bucket;
        if (split.updates_masks) {
            meta.low_mask = in.read<std::uint32_t>();
            meta.high_mask = in.read<std::uint32_t>();
        }
        if (split.updates_split_point) {
            meta.overflow_point = in.read<std::uint32_t>();
            spare_count(meta, meta.overflow_point) = in.read<std::uint32_t>();
        }
        in.expect_end();
    });
}

void finish_bucket_split(const Record& record, const BlockRef& ref, Page page) {
    const HashSplitComplete split = HashSplitComplete::decode(record);
    edit_special_area<HashSpecial>(page, [&](auto& special) {
        special.flags = ref.id == 0 ? split.old_bucket_flags : split.new_bucket_flags;
    });
}

void add_moved_tuples(Page page, const BlockRef& ref, std::uint16_t count) {
    Cursor in(ref.data);
    for (const OffsetNumber offset : in.read_array<OffsetNumber>(count)) {
        add_item(page, offset, IndexTuple::read_aligned(in).bytes());
    }
    in.expect_end();
}

void receive_moved_tuples(const Record& record, const BlockRef& ref, Page page) {
    add_moved_tuples(page, ref, HashMovePageContents::decode(record).tuple_count);
}

void delete_listed_tuples(const Record& record, const BlockRef& ref, Page page) {
    delete_index_items(page, read_index_offsets(ref.data), record.version);
}

void skip_freed_page_forwards(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BlockNumber next = HashSqueezePage::decode(record).next;
    edit_special_area<HashSpecial>(page, [&](auto& special) { special.next = next; });
}

void skip_freed_page_backwards(const Record& record, const BlockRef& /*ref*/, Page page) {
    const BlockNumber previous = HashSqueezePage::decode(record).previous;
    edit_special_area<HashSpecial>(page, [&](auto& special) { special.previous = previous; });
}

void receive_squeezed_tuples(const Record& record, const BlockRef& ref, Page page) {
    const HashSqueezePage squeeze = HashSqueezePage::decode(record);
    add_moved_tuples(page, ref, squeeze.tuple_count);
    if (squeeze.target_is_previous) {
        skip_freed_page_forwards(record, ref, page);
    }
}

void free_overflow_page(const Record& /*record*/, const BlockRef& /*ref*/, Page page) {
    init_index_page(page, HashSpecial{});
}

void mark_overflow_page_free(const Record& /*record*/, const BlockRef& ref, Page page) {
    set_bitmap_bit(page, logged_number(ref), false);
}

void note_first_free_page(const Record& /*record*/, const BlockRef& ref, Page page) {
    edit_hash_meta(page, [&](HashMeta& meta) { meta.first_free = logged_number(ref); });
}

void delete_hash_tuples(const Record& record, const BlockRef& ref, Page page) {
    delete_listed_tuples(record, ref, page);
    if (HashDelete::decode(record).clears_dead_mark) {
        set_special_flags<HashSpecial>(page, hash_flag::has_dead_tuples, false);
    }
}

void finish_split_cleanup(const Record& /*record*/, const BlockRef& /*ref*/, Page page) {
    set_special_flags<HashSpecial>(page, hash_flag::needs_split_cleanup, false);
}

void set_tuple_total(const Record& record, const BlockRef& /*ref*/, Page page) {
    page.set(tuple_total_position, HashUpdateMetaPage::decode(record).tuples);
}

void delete_dead_hash_tuples(const Record& record, const BlockRef& /*ref*/, Page page) {
    delete_index_items(page, HashVacuumOnePage::decode(record).deleted, record.version);
    set_special_flags<HashSpecial>(page, hash_flag::has_dead_tuples, false);
}

void count_dead_hash_tuples(const Record& record, const BlockRef& /*ref*/, Page page) {
    add_to_tuple_total(page,
                       -static_cast<double>(HashVacuumOnePage::decode(record).deleted.size()));
}

}  // namespace

void plan_hash_init_meta_page(const Record& record, Plan& plan) {
    HashInitMetaPage::decode(record);
    plan_blocks(record, plan, {BlockRole::build(build_hash_metapage)});
}

void plan_hash_init_bitmap_page(const Record& record, Plan& plan) {
    HashInitBitmapPage::decode(record);
    plan_blocks(record, plan,
                {BlockRole::build(build_first_bitmap), BlockRole::edit(list_first_bitmap)});
}

void plan_hash_insert(const Record& record, Plan& plan) {
    HashInsert::decode(record);
    plan_blocks(record, plan,
                {BlockRole::edit(insert_hash_tuple), BlockRole::edit(count_inserted_tuple)});
}

void plan_hash_add_overflow_page(const Record& record, Plan& plan) {
    HashAddOverflowPage::decode(record);
    plan_blocks(record, plan,
                {BlockRole::build(build_overflow_page), BlockRole::edit(link_overflow_page),
                 BlockRole::edit(mark_overflow_page_used).if_present(),
                 BlockRole::build(build_further_bitmap).if_present(),
                 BlockRole::edit(count_overflow_page)});
}

void plan_hash_split_allocate_page(const Record& record, Plan& plan) {
    HashSplitAllocatePage::decode(record);
    plan_blocks(record, plan,
                {BlockRole::edit(start_bucket_split).even_after_image(),
                 BlockRole::build(build_new_bucket), BlockRole::edit(count_new_bucket)});
}

void plan_hash_split_page(const Record& record, Plan& plan) {
    plan_blocks(record, plan, {BlockRole::image()});
}

void plan_hash_split_complete(const Record& record, Plan& plan) {
    HashSplitComplete::decode(record);
    constexpr BlockRole bucket = BlockRole::edit(finish_bucket_split).even_after_image();
    plan_blocks(record, plan, {bucket, bucket});
}

void plan_hash_move_page_contents(const Record& record, Plan& plan) {
    const bool target_is_primary = HashMovePageContents::decode(record).target_is_primary;
    plan_blocks(record, plan,
                {BlockRole::lock().only_if(!target_is_primary),
                 BlockRole::edit(receive_moved_tuples), BlockRole::edit(delete_listed_tuples)});
}

void plan_hash_squeeze_page(const Record& record, Plan& plan) {
    const HashSqueezePage squeeze = HashSqueezePage::decode(record);
    // Before 17 the target page gets the record's LSN even if nothing on it changes.
    const bool changes_target =
        squeeze.tuple_count > 0 || squeeze.target_is_previous || record.version < PgVersion::v17;
    plan_blocks(
        record, plan,
        {BlockRole::lock().only_if(!squeeze.target_is_primary),
         changes_target ? BlockRole::edit(receive_squeezed_tuples) : BlockRole::lock().if_present(),
         BlockRole::edit(free_overflow_page),
         BlockRole::edit(skip_freed_page_forwards).only_if(!squeeze.target_is_previous),
         BlockRole::edit(skip_freed_page_backwards).if_present(),
         BlockRole::edit(mark_overflow_page_free),
         BlockRole::edit(note_first_free_page).if_present()});
}

void plan_hash_delete(const Record& record, Plan& plan) {
    const bool is_primary = HashDelete::decode(record).is_primary;
    plan_blocks(record, plan,
                {BlockRole::lock().only_if(!is_primary), BlockRole::edit(delete_hash_tuples)});
}

void plan_hash_split_cleanup(const Record& record, Plan& plan) {
    plan_blocks(record, plan, {BlockRole::edit(finish_split_cleanup)});
}

void plan_hash_update_meta_page(const Record& record, Plan& plan) {
    HashUpdateMetaPage::decode(record);
    plan_blocks(record, plan, {BlockRole::edit(set_tuple_total)});
}

void plan_hash_vacuum_one_page(const Record& record, Plan& plan) {
    HashVacuumOnePage::decode(record);
    plan_blocks(
        record, plan,
        {BlockRole::edit(delete_dead_hash_tuples), BlockRole::edit(count_dead_hash_tuples)});
}

}  // namespace walkit
