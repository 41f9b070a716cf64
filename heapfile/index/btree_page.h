// B-tree pages: their links, the metapage, and the posting lists of deduplicated tuples.
#pragma once

#include "heapfile/index/index_tuple.h"
#include "heapfile/index/special_area.h"

namespace walkit {

/// Block 0 is the metapage, so it also stands for "no sibling".
inline constexpr BlockNumber btree_no_page{0};
inline constexpr OffsetNumber btree_high_key = 1;
inline constexpr std::uint32_t btree_magic = 0x053162;
/// Higher values in the page's last two bytes identify other index methods.
inline constexpr std::uint16_t btree_max_cycle_id = 0xFF7F;

namespace btree_flag {
inline constexpr std::uint16_t leaf = 0x001;
inline constexpr std::uint16_t root = 0x002;
inline constexpr std::uint16_t deleted = 0x004;
inline constexpr std::uint16_t meta = 0x008;
inline constexpr std::uint16_t half_dead = 0x010;
inline constexpr std::uint16_t split_end = 0x020;
inline constexpr std::uint16_t has_garbage = 0x040;
inline constexpr std::uint16_t incomplete_split = 0x080;
/// From 14: the deleted page holds a FullXid after its header, and no line pointers.
inline constexpr std::uint16_t has_full_xid = 0x100;
}  // namespace btree_flag

inline constexpr std::array<FlagName, 9> btree_flag_names{{
    {btree_flag::leaf, "LEAF"},
    {btree_flag::root, "ROOT"},
    {btree_flag::deleted, "DELETED"},
    {btree_flag::meta, "META"},
    {btree_flag::half_dead, "HALF_DEAD"},
    {btree_flag::split_end, "SPLIT_END"},
    {btree_flag::has_garbage, "HAS_GARBAGE"},
    {btree_flag::incomplete_split, "INCOMPLETE_SPLIT"},
    {btree_flag::has_full_xid, "HAS_FULLXID"},
}};

struct BtreeSpecial {
    BlockNumber previous = btree_no_page;
    BlockNumber next = btree_no_page;
    std::uint32_t level = 0;  ///< On a page deleted by 13, an xid.
    std::uint16_t flags = 0;
    std::uint16_t cycle_id = 0;

    /// All but the rightmost page of a level start with a high key.
    OffsetNumber first_data_item() const { return next == btree_no_page ? 1 : 2; }
};
static_assert(sizeof(BtreeSpecial) == 16);

struct BtreeMeta {
    std::uint32_t magic = btree_magic;
    std::uint32_t version = 0;
    BlockNumber root{};
    std::uint32_t level = 0;
    BlockNumber fast_root{};
    std::uint32_t fast_level = 0;
    std::uint32_t deleted_pages = 0;  ///< In 13, the oldest xid of a deleted page.
    std::uint32_t padding = 0;
    double heap_tuples = 0;
    std::uint8_t all_equal_image = 0;
    std::array<Byte, 7> tail_padding{};
};
static_assert(sizeof(BtreeMeta) == 48);

/// A leaf tuple, split into its key and the heap addresses that have this key.
struct BtreeLeafTuple {
    Bytes key;        ///< With the tuple's header.
    Bytes addresses;  ///< Six bytes each.
    bool is_posting_list = false;

    /// Throws DataError for a pivot tuple, or a posting list that leaves the tuple.
    static BtreeLeafTuple parse(IndexTuple tuple);

    std::size_t address_count() const { return addresses.size() / ItemPointer::stored_size; }
    /// The addresses from `first` up to, but without, `end`.
    Bytes address_range(std::size_t first, std::size_t end) const;
};

/// Builds a leaf tuple from a key and heap addresses: a posting list if there are several.
class BtreeLeafBuilder {
public:
    explicit BtreeLeafBuilder(Bytes key);

    void add_addresses(Bytes addresses);
    /// Valid as long as the builder is. Throws DataError if no address was added.
    Bytes finish();

private:
    std::array<Byte, page_size> bytes_;
    std::size_t key_size_;
    std::size_t size_;
};

}  // namespace walkit
