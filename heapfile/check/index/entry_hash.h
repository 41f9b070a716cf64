// One hash for a row of a table and for its entry in a B-tree. Columns that are expressions are
// left out, and compression makes no difference.
#pragma once

#include <algorithm>

#include "heapfile/index/btree_key.h"

namespace walkit {

class KeyHash {
public:
    /// The row's values are plain.
    [[gnu::always_inline]] static KeyHash of_row(const BtreeKey& key,
                                                 std::span<const AttributeValue> row) {
        KeyHash hash;
        for (const KeyColumn& column : key.columns) {
            if (column.table_column) {
                const AttributeValue& value = row[*column.table_column];
                hash.add(value.is_null, column.is_c_string
                                            ? Bytes(value.payload.begin(),
                                                    std::ranges::find(value.payload, Byte{0}))
                                            : value.payload);
            }
        }
        return hash;
    }

    [[gnu::always_inline]] static KeyHash of_entry(const BtreeKey& key, Bytes tuple,
                                                   ByteVector& scratch) {
        KeyHash hash;
        KeyReader reader(tuple);
        for (const KeyColumn& column : key.columns) {
            const AttributeValue value = reader.next(column);
            if (column.table_column) {
                hash.add(value.is_null, plain_payload(value, scratch));
            }
        }
        return hash;
    }

    std::uint64_t with(ItemPointer address) const {
        KeyHash hash = *this;
        hash.mix(std::uint64_t{raw(address.block)} << 16 | address.offset);
        hash.mix(0);
        return hash.state_;
    }

private:
    void mix(std::uint64_t word) {
        state_ = (state_ ^ word) * 0x9E3779B97F4A7C15;
        state_ ^= state_ >> 32;
    }

    [[gnu::always_inline]] void add(bool is_null, Bytes payload) {
        const std::size_t size = payload.size();
        mix(is_null ? UINT64_MAX : size);
        if (size >= 8) {
            for (std::size_t at = 0; at + 8 < size; at += 8) {
                mix(load<std::uint64_t>(&payload[at]));
            }
            mix(load<std::uint64_t>(&payload[size - 8]));
        } else if (size >= 4) {
            mix(std::uint64_t{load<std::uint32_t>(payload.data())} << 32 |
                load<std::uint32_t>(&payload[size - 4]));
        } else if (size > 0) {
            mix(std::uint64_t{payload[0]} << 16 | std::uint64_t{payload[size / 2]} << 8 |
                payload[size - 1]);
        }
    }

    std::uint64_t state_ = 0x243F6A8885A308D3;
};

}  // namespace walkit
