// The tuple that B-tree, hash, GIN and GiST share: an address, a size with flags, then the keys.
#pragma once

#include "heapfile/base/cursor.h"
#include "heapfile/base/json_writer.h"
#include "heapfile/page/page.h"

namespace walkit {

namespace index_tuple_info {
inline constexpr std::uint16_t size_mask = 0x1FFF;
/// Each index method gives this bit its own meaning.
inline constexpr std::uint16_t method_bit = 0x2000;
inline constexpr std::uint16_t has_variable_widths = 0x4000;
inline constexpr std::uint16_t has_nulls = 0x8000;
}  // namespace index_tuple_info

inline constexpr std::array<FlagName, 3> index_tuple_flag_names{{
    {index_tuple_info::method_bit, "AM_RESERVED"},
    {index_tuple_info::has_variable_widths, "HAS_VARWIDTHS"},
    {index_tuple_info::has_nulls, "HAS_NULLS"},
}};

class IndexTuple {
public:
    static constexpr std::size_t header_size = 8;
    static constexpr std::size_t info_position = ItemPointer::stored_size;

    /// The tuple at the start of `bytes`. Throws DataError unless its stated size fits them.
    explicit IndexTuple(Bytes bytes);

    /// Like read, where the size must be a multiple of 8, as the server always makes it.
    static IndexTuple read_aligned(Cursor& in);
    /// Reads one of a run of tuples that lie back to back.
    static IndexTuple read(Cursor& in);

    /// As many as the tuple's header states.
    Bytes bytes() const { return bytes_; }
    std::size_t size() const { return bytes_.size(); }
    /// A heap address on most leaves; elsewhere a downlink or counts, as the method chooses.
    ItemPointer address() const { return ItemPointer::load_from(bytes_.data()); }
    std::uint16_t info() const { return load<std::uint16_t>(bytes_.data() + info_position); }

private:
    Bytes bytes_;
};

void set_tuple_address(MutableBytes item, ItemPointer address);
/// Writes the block half of the address that an item starts with.
void set_downlink(MutableBytes item, BlockNumber block);

}  // namespace walkit
