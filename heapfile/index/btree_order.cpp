#include "heapfile/index/btree_order.h"

#include <algorithm>
#include <tuple>

namespace walkit {

KeyPosition BtreeOrder::of_pivot(Bytes pivot) const {
    const IndexTuple tuple(pivot);
    const OffsetNumber layout = tuple.address().offset;
    const bool states_columns = (tuple.info() & index_tuple_info::method_bit) != 0;
    const std::size_t columns = layout & ~btree_pivot_has_address;
    if (!uses_addresses_) {
        return {pivot, states_columns ? std::min(columns, key_.key_count) : key_.key_count};
    }
    const bool has_address = (layout & btree_pivot_has_address) != 0;
    if (!states_columns || columns == 0 || columns > key_.key_count ||
        (has_address && columns != key_.key_count)) {
        throw DataError("it has a pivot tuple that is not one of this index");
    }
    KeyPosition position{pivot, columns};
    if (has_address) {
        position.address = ItemPointer::load_from(pivot.last(ItemPointer::stored_size).data());
    }
    return position;
}

int BtreeOrder::compare(const KeyPosition& left, const KeyPosition& right) const {
    const int order =
        key_.compare(left.tuple, right.tuple, std::min(left.columns, right.columns)).order;
    if (order != 0 || !uses_addresses_) {
        return order;
    }
    const auto first = std::tie(left.columns, left.address);
    const auto second = std::tie(right.columns, right.address);
    return int{first > second} - int{first < second};
}

std::array<Byte, IndexTuple::header_size> lowest_pivot(BlockNumber child) {
    std::array<Byte, IndexTuple::header_size> pivot{};
    ItemPointer{child, 0}.store_to(pivot.data());
    store(&pivot[IndexTuple::info_position],
          static_cast<std::uint16_t>(pivot.size() | index_tuple_info::method_bit));
    return pivot;
}

}  // namespace walkit
