// Hash index pages: buckets, their overflow chains, the bitmaps of used overflow pages, metapage.
#pragma once

#include "heapfile/base/json_writer.h"
#include "heapfile/index/special_area.h"

namespace walkit {

inline constexpr std::uint16_t hash_page_id = 0xFF80;
inline constexpr std::uint32_t hash_magic = 0x6440640;
inline constexpr std::uint32_t hash_no_bucket = UINT32_MAX;

namespace hash_flag {
inline constexpr std::uint16_t overflow = 0x01;
inline constexpr std::uint16_t bucket = 0x02;
inline constexpr std::uint16_t bitmap = 0x04;
inline constexpr std::uint16_t meta = 0x08;
inline constexpr std::uint16_t being_populated = 0x10;
inline constexpr std::uint16_t being_split = 0x20;
inline constexpr std::uint16_t needs_split_cleanup = 0x40;
inline constexpr std::uint16_t has_dead_tuples = 0x80;
/// A page with none of these is unused.
inline constexpr std::uint16_t type_mask = overflow | bucket | bitmap | meta;
}  // namespace hash_flag

inline constexpr std::array<FlagName, 8> hash_flag_names{{
    {hash_flag::overflow, "OVERFLOW_PAGE"},
    {hash_flag::bucket, "BUCKET_PAGE"},
    {hash_flag::bitmap, "BITMAP_PAGE"},
    {hash_flag::meta, "META_PAGE"},
    {hash_flag::being_populated, "BUCKET_BEING_POPULATED"},
    {hash_flag::being_split, "BUCKET_BEING_SPLIT"},
    {hash_flag::needs_split_cleanup, "BUCKET_NEEDS_SPLIT_CLEANUP"},
    {hash_flag::has_dead_tuples, "PAGE_HAS_DEAD_TUPLES"},
}};

struct HashSpecial {
    /// On a bucket's first page, the highest bucket number at the time of its last split.
    BlockNumber previous = BlockNumber::invalid;
    BlockNumber next = BlockNumber::invalid;
    std::uint32_t bucket = hash_no_bucket;
    std::uint16_t flags = 0;
    std::uint16_t page_id = hash_page_id;
};
static_assert(sizeof(HashSpecial) == 16);

struct HashMeta {
    std::uint32_t magic = hash_magic;
    std::uint32_t version = 4;
    double tuples = 0;
    std::uint16_t fill_factor = 0;
    std::uint16_t bucket_size = 0;
    std::uint16_t bitmap_size = 0;
    std::uint16_t bitmap_shift = 0;
    std::uint32_t max_bucket = 0;
    std::uint32_t high_mask = 0;
    std::uint32_t low_mask = 0;
    std::uint32_t overflow_point = 0;
    std::uint32_t first_free = 0;
    std::uint32_t bitmap_count = 0;
    Oid hash_function{};
    /// For each split point, the overflow pages allocated up to it.
    std::array<std::uint32_t, 98> spares{};
    std::array<BlockNumber, 1024> bitmaps{};
    std::uint32_t padding = 0;
};
static_assert(sizeof(HashMeta) == 4544);

}  // namespace walkit
