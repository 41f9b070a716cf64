// GIN pages: the entry tree, posting trees with their compressed leaves, pending list, metapage.
#pragma once

#include <vector>

#include "heapfile/base/cursor.h"
#include "heapfile/base/json_writer.h"
#include "heapfile/index/special_area.h"

namespace walkit {

namespace gin_flag {
inline constexpr std::uint16_t data = 0x01;
inline constexpr std::uint16_t leaf = 0x02;
/// The page's prune xid then says when it was deleted.
inline constexpr std::uint16_t deleted = 0x04;
inline constexpr std::uint16_t meta = 0x08;
inline constexpr std::uint16_t list = 0x10;
inline constexpr std::uint16_t list_full_row = 0x20;
inline constexpr std::uint16_t incomplete_split = 0x40;
inline constexpr std::uint16_t compressed = 0x80;
}  // namespace gin_flag

inline constexpr std::array<FlagName, 8> gin_flag_names{{
    {gin_flag::data, "DATA"},
    {gin_flag::leaf, "LEAF"},
    {gin_flag::deleted, "DELETED"},
    {gin_flag::meta, "META"},
    {gin_flag::list, "LIST"},
    {gin_flag::list_full_row, "LIST_FULLROW"},
    {gin_flag::incomplete_split, "INCOMPLETE_SPLIT"},
    {gin_flag::compressed, "COMPRESSED"},
}};

struct GinSpecial {
    BlockNumber right_link = BlockNumber::invalid;
    /// Downlinks on an inner posting page; heap tuples on a page of the pending list.
    std::uint16_t max_offset = 0;
    std::uint16_t flags = 0;
};
static_assert(sizeof(GinSpecial) == 8);

struct GinMeta {
    BlockNumber head = BlockNumber::invalid;
    BlockNumber tail = BlockNumber::invalid;
    std::uint32_t tail_free_size = 0;
    std::uint32_t pending_pages = 0;
    std::int64_t pending_heap_tuples = 0;
    std::uint32_t total_pages = 0;
    std::uint32_t entry_pages = 0;
    std::uint32_t data_pages = 0;
    std::uint32_t padding = 0;
    std::int64_t entries = 0;
    std::int32_t version = 0;
    std::uint32_t tail_padding = 0;
};
static_assert(sizeof(GinMeta) == 56);

/// A posting page has no line pointers: its right bound follows the header, then its content.
inline constexpr std::size_t gin_right_bound_position = page_header_size;
inline constexpr std::size_t gin_content_position = page_header_size + 8;
inline constexpr std::size_t gin_content_capacity =
    page_size - gin_content_position - sizeof(GinSpecial);

/// The content of an inner posting page is an array of these.
struct GinDownlink {
    static constexpr std::size_t stored_size = 10;

    BlockNumber child{};
    ItemPointer key;

    static GinDownlink load_from(const Byte* at) {
        return {ItemPointer::load_from(at).block, ItemPointer::load_from(at + 4)};
    }
};

/// The content of a compressed posting leaf is a run of segments. This reads one, with its padding.
Bytes read_gin_segment(Cursor& in);
std::vector<ItemPointer> decode_gin_segment(Bytes segment);
/// `addresses` must rise strictly; throws DataError if not, or if there are none.
ByteVector encode_gin_segment(std::span<const ItemPointer> addresses);

}  // namespace walkit
