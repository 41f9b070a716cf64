// SP-GiST pages and the headers of their tuples.
#pragma once

#include "heapfile/base/cursor.h"
#include "heapfile/base/json_writer.h"
#include "heapfile/index/special_area.h"

namespace walkit {

inline constexpr std::uint16_t spgist_page_id = 0xFF82;
inline constexpr std::uint32_t spgist_magic = 0xBA0BABEE;

namespace spgist_flag {
inline constexpr std::uint16_t meta = 0x01;
inline constexpr std::uint16_t deleted = 0x02;
inline constexpr std::uint16_t leaf = 0x04;
inline constexpr std::uint16_t nulls = 0x08;
}  // namespace spgist_flag

inline constexpr std::array<FlagName, 4> spgist_flag_names{{
    {spgist_flag::meta, "META"},
    {spgist_flag::deleted, "DELETED"},
    {spgist_flag::leaf, "LEAF"},
    {spgist_flag::nulls, "NULLS"},
}};

struct SpgistSpecial {
    std::uint16_t flags = 0;
    std::uint16_t redirections = 0;
    std::uint16_t placeholders = 0;
    std::uint16_t page_id = spgist_page_id;
};
static_assert(sizeof(SpgistSpecial) == 8);

struct SpgistMeta {
    struct LastUsedPage {
        BlockNumber block;
        std::int32_t free_space;
    };

    std::uint32_t magic;
    /// A hint, which the server changes without logging it.
    std::array<LastUsedPage, 8> last_used_pages;
};
static_assert(sizeof(SpgistMeta) == 68);

/// The two lowest bits of every tuple.
enum class SpgistState : std::uint8_t { live, redirect, dead, placeholder };

inline SpgistState spgist_state(Bytes tuple) {
    return static_cast<SpgistState>(Cursor(tuple).read<Byte>() & 3);
}

/// Leaf tuples, and tuples that are not live on any page, start with the state and a 30-bit size.
namespace spgist_leaf_field {
inline constexpr std::size_t next_offset = 4;
/// From 14 the field's two highest bits are flags; before, no offset reached them.
inline constexpr std::uint16_t next_offset_mask = 0x3FFF;
inline constexpr std::size_t address = 6;
/// Only in tuples that are not live.
inline constexpr std::size_t xid = 12;
}  // namespace spgist_leaf_field
inline constexpr std::size_t spgist_leaf_header_size = 16;

inline std::size_t spgist_leaf_size(Bytes tuple) {
    return Cursor(tuple).read<std::uint32_t>() >> 2;
}

/// A live inner tuple is this header, a prefix, and its nodes, each an IndexTuple.
struct SpgistInnerHeader {
    static constexpr std::size_t stored_size = 8;

    bool all_the_same = false;
    std::uint16_t node_count = 0;
    std::uint16_t prefix_size = 0;
    std::uint16_t size = 0;

    static SpgistInnerHeader parse(Bytes tuple) {
        Cursor in(tuple);
        const auto bits = in.read<std::uint16_t>();
        return {(bits & 4) != 0, static_cast<std::uint16_t>(bits >> 3), in.read<std::uint16_t>(),
                in.read<std::uint16_t>()};
    }
};

}  // namespace walkit
