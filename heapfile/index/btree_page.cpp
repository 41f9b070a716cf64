#include "heapfile/index/btree_page.h"

#include "heapfile/base/error.h"

namespace walkit {
namespace {

// With the method bit set, a tuple's address field holds other things: for a posting list, where
// the list starts and how long it is.
constexpr std::uint16_t posting_list_bit = 0x2000;
constexpr std::uint16_t posting_count_mask = 0x0FFF;
constexpr std::size_t largest_leaf_tuple = index_tuple_info::size_mask & ~std::size_t{7};

}  // namespace

BtreeLeafTuple BtreeLeafTuple::parse(IndexTuple tuple) {
    const Bytes bytes = tuple.bytes();
    if ((tuple.info() & index_tuple_info::method_bit) == 0) {
        return {bytes, bytes.first(ItemPointer::stored_size), false};
    }
    const ItemPointer layout = tuple.address();
    if ((layout.offset & posting_list_bit) == 0) {
        throw DataError("found a pivot tuple among the items of a B-tree leaf");
    }
    const std::size_t start = raw(layout.block);
    const std::size_t length = (layout.offset & posting_count_mask) * ItemPointer::stored_size;
    if (start < IndexTuple::header_size || length == 0 || start + length > bytes.size()) {
        throw DataError("a posting list of {} bytes at {} does not fit its tuple of {} bytes",
                        length, start, bytes.size());
    }
    return {bytes.first(start), bytes.subspan(start, length), true};
}

Bytes BtreeLeafTuple::address_range(std::size_t first, std::size_t end) const {
    if (first > end || end > address_count()) {
        throw DataError("a posting list of {} addresses has no range {} to {}", address_count(),
                        first, end);
    }
    return addresses.subspan(first * ItemPointer::stored_size,
                             (end - first) * ItemPointer::stored_size);
}

BtreeLeafBuilder::BtreeLeafBuilder(Bytes key) : key_size_(key.size()), size_(key.size()) {
    if (key.size() < IndexTuple::header_size || key.size() > largest_leaf_tuple) {
        throw DataError("a B-tree key cannot have {} bytes", key.size());
    }
    copy_bytes(bytes_.data(), key);
}

void BtreeLeafBuilder::add_addresses(Bytes addresses) {
    if (addresses.size() > largest_leaf_tuple - size_) {
        throw DataError("a posting list grows beyond the largest index tuple");
    }
    copy_bytes(bytes_.data() + size_, addresses);
    size_ += addresses.size();
}

Bytes BtreeLeafBuilder::finish() {
    const std::size_t count = (size_ - key_size_) / ItemPointer::stored_size;
    if (count == 0) {
        throw DataError("a posting list is left with no heap address");
    }
    Byte* const info_at = bytes_.data() + IndexTuple::info_position;
    std::size_t info = load<std::uint16_t>(info_at) &
                       (index_tuple_info::has_nulls | index_tuple_info::has_variable_widths);
    std::size_t size = key_size_;
    if (count == 1) {
        ItemPointer::load_from(bytes_.data() + key_size_).store_to(bytes_.data());
    } else {
        size = max_align(size_);
        std::memset(bytes_.data() + size_, 0, size - size_);
        ItemPointer{static_cast<BlockNumber>(key_size_),
                    static_cast<OffsetNumber>(count | posting_list_bit)}
            .store_to(bytes_.data());
        info |= index_tuple_info::method_bit;
    }
    store(info_at, static_cast<std::uint16_t>(info | size));
    return {bytes_.data(), size};
}

}  // namespace walkit
