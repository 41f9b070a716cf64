// GiST pages. The index has no metapage: block 0 is always its root.
#pragma once

#include "heapfile/base/json_writer.h"
#include "heapfile/index/special_area.h"

namespace walkit {

inline constexpr std::uint16_t gist_page_id = 0xFF81;
inline constexpr BlockNumber gist_root_block{0};

namespace gist_flag {
inline constexpr std::uint16_t leaf = 0x01;
/// The page then holds a FullXid after its header, and no line pointers.
inline constexpr std::uint16_t deleted = 0x02;
inline constexpr std::uint16_t tuples_deleted = 0x04;
inline constexpr std::uint16_t follow_right = 0x08;
inline constexpr std::uint16_t has_garbage = 0x10;
}  // namespace gist_flag

inline constexpr std::array<FlagName, 5> gist_flag_names{{
    {gist_flag::leaf, "LEAF"},
    {gist_flag::deleted, "DELETED"},
    {gist_flag::tuples_deleted, "TUPLES_DELETED"},
    {gist_flag::follow_right, "FOLLOW_RIGHT"},
    {gist_flag::has_garbage, "HAS_GARBAGE"},
}};

struct GistSpecial {
    std::uint64_t stored_nsn = 0;  ///< High half first, like a page's LSN.
    BlockNumber right_link = BlockNumber::invalid;
    std::uint16_t flags = 0;
    std::uint16_t page_id = gist_page_id;

    /// The LSN at which the page's last split reached its parent.
    Lsn nsn() const { return Lsn{std::rotl(stored_nsn, 32)}; }
    void set_nsn(Lsn nsn) { stored_nsn = std::rotl(raw(nsn), 32); }
};
static_assert(sizeof(GistSpecial) == 16);

}  // namespace walkit
