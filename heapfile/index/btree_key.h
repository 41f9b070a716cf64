// The columns of a B-tree's tuples: how they are laid out, ordered and cut short for pivots.
#pragma once

#include "heapfile/heap/attribute.h"
#include "heapfile/index/btree_page.h"
#include "heapfile/types/collation.h"

namespace walkit {

/// Three leaf tuples must fit on a page, one of them as a high key with a heap address added.
inline constexpr std::size_t max_btree_tuple_size = 2704;
/// From this version on, the heap address is the last key column.
inline constexpr std::uint32_t btree_current_version = 4;
/// In a pivot tuple's offset field, above the number of its columns: it ends with a heap address.
inline constexpr OffsetNumber btree_pivot_has_address = 0x1000;

enum class KeyOrder : std::uint8_t {
    unknown,  ///< An INCLUDE column, or one that walkit cannot compare.
    signed_integer,
    unsigned_integer,
    bytes,
    collated,
    by_type,
};

struct KeyColumn {
    std::string name;
    /// Its place in a row of the table, from 0; nothing for an expression.
    std::optional<std::size_t> table_column;
    Attribute attribute;
    bool is_c_string = false;  ///< As a key of type name is stored.
    const Type* type = nullptr;

    KeyOrder order = KeyOrder::unknown;
    const Type* ordering_type = nullptr;
    const Collation* collation = nullptr;
    bool ignores_padding = false;  ///< As char(n) does.
    bool descending = false;
    bool nulls_first = false;

    /// Of two plain payloads, ascending.
    int compare(Bytes left, Bytes right) const;
    /// What counts of a payload that is ordered as bytes or collated.
    Bytes significant_part(Bytes payload) const {
        while (ignores_padding && !payload.empty() && payload.back() == ' ') {
            payload = payload.first(payload.size() - 1);
        }
        return payload;
    }
    /// For the two integer orders: a number that rises as the value does.
    std::uint64_t integer_rank(const Byte* value) const {
        const std::size_t width = attribute.layout.width;
        const std::uint64_t bits = width == 4   ? load<std::uint32_t>(value)
                                   : width == 8 ? load<std::uint64_t>(value)
                                   : width == 2 ? load<std::uint16_t>(value)
                                                : std::uint64_t{*value};
        return order == KeyOrder::signed_integer ? bits ^ std::uint64_t{1} << (8 * width - 1)
                                                 : bits;
    }
};

/// Takes the values of an index tuple one after another. What does not fit throws DataError.
class KeyReader {
public:
    /// `tuple` has at least its header.
    explicit KeyReader(Bytes tuple) : tuple_(tuple) {
        if ((load<std::uint16_t>(tuple.data() + IndexTuple::info_position) &
             index_tuple_info::has_nulls) != 0) [[unlikely]] {
            present_ = load<std::uint32_t>(take(null_bitmap_size).data());
        }
    }

    /// Plain or compressed. A C string comes without its NUL.
    [[gnu::always_inline]] AttributeValue next(const KeyColumn& column) {
        const bool is_null = (present_ & 1) == 0;
        present_ >>= 1;
        if (is_null) {
            return {};
        }
        const TypeLayout layout = column.attribute.layout;
        if (layout.width != 0) {
            at_ = align_up(at_, layout.alignment);
            return {take(layout.width), false};
        }
        if (!column.is_c_string && at_ < tuple_.size() && (tuple_[at_] & 1) != 0 &&
            tuple_[at_] != 1) [[likely]] {
            return {take(tuple_[at_] >> 1).subspan(1), false};
        }
        return next_unusual(column);
    }

    /// With its padding.
    static constexpr std::size_t null_bitmap_size = 8;

private:
    [[gnu::always_inline]] Bytes take(std::size_t size) {
        if (at_ + size > tuple_.size()) [[unlikely]] {
            throw_short_read(at_, size, tuple_.size());
        }
        at_ += size;
        return {tuple_.data() + at_ - size, size};
    }
    AttributeValue next_unusual(const KeyColumn& column);

    Bytes tuple_;
    std::size_t at_ = IndexTuple::header_size;
    std::uint32_t present_ = UINT32_MAX;
};

/// Most tuples are too short to be worth a call of memcpy.
[[gnu::always_inline]] inline void copy_index_tuple(Byte* to, Bytes tuple) {
    constexpr std::size_t half = 16;
    if (tuple.size() - half <= half) [[likely]] {
        std::memcpy(to, tuple.data(), half);
        std::memcpy(to + tuple.size() - half, tuple.data() + tuple.size() - half, half);
    } else {
        copy_bytes(to, tuple);
    }
}

/// A value's payload, which lies in `expanded` if the value is compressed.
inline Bytes plain_payload(const AttributeValue& value, ByteVector& expanded) {
    if (value.form == VarlenaForm::plain) [[likely]] {
        return value.payload;
    }
    expanded = decompress_value(value.payload);
    return expanded;
}

struct KeyDifference {
    int order = 0;           ///< Negative, zero or positive, in the index's order.
    std::size_t column = 0;  ///< The first that differs, or how many were compared.
};

/// Any thread may use it. Tuples come with their headers; those from disk may throw DataError.
struct BtreeKey {
    /// form() may write this many bytes.
    static constexpr std::size_t room_to_form = max_btree_tuple_size + 16;

    std::string index_name;
    std::vector<KeyColumn> columns;  ///< The keys, then those of INCLUDE.
    std::size_t key_count = 0;
    /// Whether equal keys always have equal bytes, so that they may share a posting list.
    bool all_equal_image = false;

    /// Writes the leaf tuple of a table's row, whose values are plain or compressed, and returns
    /// its size. No column may be an expression. Throws DataError if the tuple is too long.
    std::size_t form(std::span<const AttributeValue> row, ItemPointer address, Byte* out) const;

    /// By the first `count` columns, which must have an order.
    KeyDifference compare(Bytes left, Bytes right, std::size_t count) const;
    /// By the keys, and then the heap address: for leaf tuples without a posting list.
    bool precedes(Bytes left, Bytes right) const;
    /// Whether the keys have the same bytes, compressed or not.
    bool has_same_image(Bytes left, Bytes right) const;
    bool has_null_key(Bytes tuple) const;

    /// The high key for a leaf that ends with `left`, if the next one starts with `right`.
    ByteVector separator(const BtreeLeafTuple& left, const BtreeLeafTuple& right) const;

    /// "(id, name)=(7, Ann)". It is users' text: pass it through printable.
    std::string describe(Bytes tuple) const;
};

}  // namespace walkit
