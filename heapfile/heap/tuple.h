// A heap tuple's header: who made the row, who removed or locked it, and where its columns start.
#pragma once

#include "heapfile/base/json_writer.h"
#include "heapfile/page/page.h"

namespace walkit {

/// Up to the null bitmap.
inline constexpr std::size_t tuple_header_size = 23;

/// Where the header's fields lie.
namespace tuple_field {
inline constexpr std::size_t xmin = 0;
inline constexpr std::size_t xmax = 4;
inline constexpr std::size_t command_id = 8;
inline constexpr std::size_t ctid = 12;
inline constexpr std::size_t infomask2 = 18;
inline constexpr std::size_t infomask = 20;
inline constexpr std::size_t header_length = 22;
}  // namespace tuple_field

namespace infomask {
inline constexpr std::uint16_t has_nulls = 0x0001;
inline constexpr std::uint16_t has_variable_width = 0x0002;
inline constexpr std::uint16_t has_external = 0x0004;
inline constexpr std::uint16_t has_old_oid = 0x0008;
inline constexpr std::uint16_t xmax_key_share_lock = 0x0010;
inline constexpr std::uint16_t combo_command_id = 0x0020;
inline constexpr std::uint16_t xmax_exclusive_lock = 0x0040;
inline constexpr std::uint16_t xmax_lock_only = 0x0080;
inline constexpr std::uint16_t xmin_committed = 0x0100;
inline constexpr std::uint16_t xmin_invalid = 0x0200;
inline constexpr std::uint16_t xmax_committed = 0x0400;
inline constexpr std::uint16_t xmax_invalid = 0x0800;
inline constexpr std::uint16_t xmax_is_multi = 0x1000;
inline constexpr std::uint16_t updated = 0x2000;
inline constexpr std::uint16_t moved_off = 0x4000;
inline constexpr std::uint16_t moved_in = 0x8000;

inline constexpr std::uint16_t xmin_frozen = xmin_committed | xmin_invalid;
inline constexpr std::uint16_t lock_mask = xmax_key_share_lock | xmax_exclusive_lock;
inline constexpr std::uint16_t moved = moved_off | moved_in;
/// All that describes xmax.
inline constexpr std::uint16_t xmax_bits =
    xmax_committed | xmax_invalid | xmax_is_multi | lock_mask | xmax_lock_only;
}  // namespace infomask

namespace infomask2 {
inline constexpr std::uint16_t column_count_mask = 0x07FF;
inline constexpr std::uint16_t keys_updated = 0x2000;
inline constexpr std::uint16_t hot_updated = 0x4000;
inline constexpr std::uint16_t heap_only = 0x8000;
}  // namespace infomask2

/// The server's names, without their HEAP_ prefix.
inline constexpr std::array<FlagName, 16> infomask_names{{
    {infomask::has_nulls, "HASNULL"},
    {infomask::has_variable_width, "HASVARWIDTH"},
    {infomask::has_external, "HASEXTERNAL"},
    {infomask::has_old_oid, "HASOID_OLD"},
    {infomask::xmax_key_share_lock, "XMAX_KEYSHR_LOCK"},
    {infomask::combo_command_id, "COMBOCID"},
    {infomask::xmax_exclusive_lock, "XMAX_EXCL_LOCK"},
    {infomask::xmax_lock_only, "XMAX_LOCK_ONLY"},
    {infomask::xmin_committed, "XMIN_COMMITTED"},
    {infomask::xmin_invalid, "XMIN_INVALID"},
    {infomask::xmax_committed, "XMAX_COMMITTED"},
    {infomask::xmax_invalid, "XMAX_INVALID"},
    {infomask::xmax_is_multi, "XMAX_IS_MULTI"},
    {infomask::updated, "UPDATED"},
    {infomask::moved_off, "MOVED_OFF"},
    {infomask::moved_in, "MOVED_IN"},
}};
inline constexpr std::array<FlagName, 3> infomask2_names{{
    {infomask2::keys_updated, "KEYS_UPDATED"},
    {infomask2::hot_updated, "HOT_UPDATED"},
    {infomask2::heap_only, "HEAP_ONLY"},
}};

/// A ctid with this offset holds a speculative insertion's token in place of a block.
inline constexpr OffsetNumber speculative_token_offset = 0xFFFE;
/// The ctid of a row that an update moved to another partition.
inline constexpr ItemPointer moved_partitions_ctid{BlockNumber::invalid, 0xFFFD};

class TupleView {
public:
    /// Throws DataError if the bytes are too few for a header.
    explicit TupleView(Bytes bytes) : bytes_(bytes) {
        if (bytes.size() < tuple_header_size) [[unlikely]] {
            throw_too_short(bytes.size());
        }
    }

    Bytes bytes() const { return bytes_; }

    /// As stored, even if the tuple is frozen.
    Xid xmin() const { return field<Xid>(tuple_field::xmin); }
    /// As stored: a MultiXactId if infomask::xmax_is_multi is set.
    Xid xmax() const { return field<Xid>(tuple_field::xmax); }
    std::uint32_t command_id() const { return field<std::uint32_t>(tuple_field::command_id); }
    ItemPointer ctid() const { return ItemPointer::load_from(bytes_.data() + tuple_field::ctid); }
    std::uint16_t infomask() const { return field<std::uint16_t>(tuple_field::infomask); }
    std::uint16_t infomask2() const { return field<std::uint16_t>(tuple_field::infomask2); }
    /// t_hoff: where the columns start.
    std::uint8_t header_length() const { return field<std::uint8_t>(tuple_field::header_length); }
    std::size_t column_count() const { return infomask2() & infomask2::column_count_mask; }

    /// Whether all these infomask bits are set.
    bool has(std::uint16_t bits) const { return (infomask() & bits) == bits; }
    bool is_frozen() const { return has(infomask::xmin_frozen); }
    /// Whether xmax, if there is one, only locks the row.
    bool xmax_only_locks() const {
        // Before 9.3, a plain exclusive lock had no lock-only bit; pg_upgrade keeps such rows.
        return has(infomask::xmax_lock_only) ||
               (infomask() & (infomask::xmax_is_multi | infomask::lock_mask)) ==
                   infomask::xmax_exclusive_lock;
    }

    /// Everything after the header and its null bitmap. Throws DataError if t_hoff is impossible.
    Bytes column_data() const {
        if (header_length() < tuple_header_size || header_length() > bytes_.size()) [[unlikely]] {
            throw_bad_header_length();
        }
        return bytes_.subspan(header_length());
    }
    /// `column` counts from 0. Columns added after the tuple was written count as null.
    bool is_null(std::size_t column) const;

private:
    template <Plain T>
    T field(std::size_t at) const {
        return load<T>(bytes_.data() + at);
    }
    [[noreturn]] static void throw_too_short(std::size_t size);
    [[noreturn]] void throw_bad_header_length() const;

    Bytes bytes_;
};

/// A view that can write; like Page, its constness is shallow.
class Tuple : public TupleView {
public:
    explicit Tuple(MutableBytes bytes) : TupleView(bytes) {}

    // The constructor took mutable bytes.
    Byte* data() const { return const_cast<Byte*>(bytes().data()); }

    void set_xmin(Xid xid) const { store(data() + tuple_field::xmin, xid); }
    void set_xmax(Xid xid) const { store(data() + tuple_field::xmax, xid); }
    void set_command_id(std::uint32_t id) const { store(data() + tuple_field::command_id, id); }
    void set_ctid(ItemPointer ctid) const { ctid.store_to(data() + tuple_field::ctid); }
    void set_infomask(unsigned bits) const {
        store(data() + tuple_field::infomask, static_cast<std::uint16_t>(bits));
    }
    void set_infomask2(unsigned bits) const {
        store(data() + tuple_field::infomask2, static_cast<std::uint16_t>(bits));
    }
    void set_header_length(std::uint8_t length) const {
        store(data() + tuple_field::header_length, length);
    }
};

}  // namespace walkit
