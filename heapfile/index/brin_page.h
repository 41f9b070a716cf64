// BRIN pages: the metapage, the range map from heap ranges to summaries, and the summaries.
#pragma once

#include "heapfile/base/json_writer.h"
#include "heapfile/index/special_area.h"

namespace walkit {

enum class BrinPageType : std::uint16_t { meta = 0xF091, range_map = 0xF092, regular = 0xF093 };

inline constexpr std::uint32_t brin_magic = 0xA8109CFA;

namespace brin_flag {
inline constexpr std::uint16_t evacuate = 0x01;
}  // namespace brin_flag

inline constexpr std::array<FlagName, 1> brin_flag_names{{{brin_flag::evacuate, "EVACUATE_PAGE"}}};

struct BrinSpecial {
    std::uint32_t padding = 0;
    std::uint16_t flags = 0;
    BrinPageType type{};
};
static_assert(sizeof(BrinSpecial) == 8);

struct BrinMeta {
    std::uint32_t magic = brin_magic;
    std::uint32_t version = 0;
    std::uint32_t pages_per_range = 0;
    BlockNumber last_range_map_page{};
};
static_assert(sizeof(BrinMeta) == 16);

/// A range map page is an array of addresses after the header. They lie beyond pd_lower, in what
/// looks like the page's hole.
inline constexpr std::size_t brin_ranges_per_map_page =
    (page_size - page_header_size - sizeof(BrinSpecial)) / ItemPointer::stored_size;

/// A summary starts with its range's first heap block, then a byte with these bits.
namespace brin_tuple_info {
inline constexpr std::size_t position = 4;
inline constexpr std::uint8_t data_offset_mask = 0x1F;
inline constexpr std::uint8_t empty_range = 0x20;
inline constexpr std::uint8_t placeholder = 0x40;
inline constexpr std::uint8_t has_nulls = 0x80;
}  // namespace brin_tuple_info

}  // namespace walkit
