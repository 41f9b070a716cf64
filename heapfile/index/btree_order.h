// Compares leaf tuples and pivots, which may lack columns, by their places in a B-tree.
#pragma once

#include "heapfile/index/btree_key.h"

namespace walkit {

/// What a pivot leaves out is below all values.
struct KeyPosition {
    Bytes tuple;
    std::size_t columns = 0;
    std::optional<ItemPointer> address;
};

class BtreeOrder {
public:
    /// `version` is the metapage's.
    BtreeOrder(const BtreeKey& key, std::uint32_t version)
        : key_(key), uses_addresses_(version == btree_current_version) {}

    /// Otherwise equal keys may lie in any order, and on both sides of a pivot.
    bool uses_addresses() const { return uses_addresses_; }

    /// Not for the first item of an inner page. Throws DataError if the tuple is no pivot.
    KeyPosition of_pivot(Bytes pivot) const;
    KeyPosition of_first(const BtreeLeafTuple& tuple) const { return of_address(tuple, 0); }
    KeyPosition of_last(const BtreeLeafTuple& tuple) const {
        return of_address(tuple, tuple.address_count() - 1);
    }
    KeyPosition of_address(const BtreeLeafTuple& tuple, std::size_t index) const {
        KeyPosition position{tuple.key, key_.key_count};
        if (uses_addresses_) {
            position.address =
                ItemPointer::load_from(&tuple.addresses[index * ItemPointer::stored_size]);
        }
        return position;
    }

    /// Negative, zero or positive.
    int compare(const KeyPosition& left, const KeyPosition& right) const;

private:
    const BtreeKey& key_;
    bool uses_addresses_;
};

/// The first pivot of an inner page has no key: it stands for everything below the second.
std::array<Byte, IndexTuple::header_size> lowest_pivot(BlockNumber child);

}  // namespace walkit
