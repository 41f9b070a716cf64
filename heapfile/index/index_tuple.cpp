#include "heapfile/index/index_tuple.h"

#include "heapfile/base/error.h"

namespace walkit {

IndexTuple::IndexTuple(Bytes bytes) {
    Cursor in(bytes);
    in.skip(info_position);
    const std::size_t size = in.read<std::uint16_t>() & index_tuple_info::size_mask;
    if (size < header_size || size > bytes.size()) {
        throw DataError("an index tuple claims {} bytes where there are {}", size, bytes.size());
    }
    bytes_ = bytes.first(size);
}

IndexTuple IndexTuple::read(Cursor& in) {
    const IndexTuple tuple(Cursor(in).read_rest());
    in.skip(tuple.size());
    return tuple;
}

IndexTuple IndexTuple::read_aligned(Cursor& in) {
    const IndexTuple tuple = read(in);
    if (tuple.size() != max_align(tuple.size())) {
        throw DataError("an index tuple of {} bytes is not padded to a multiple of 8",
                        tuple.size());
    }
    return tuple;
}

void set_tuple_address(MutableBytes item, ItemPointer address) {
    address.store_to(item.first(IndexTuple(item).size()).data());
}

void set_downlink(MutableBytes item, BlockNumber block) {
    set_tuple_address(item, {block, IndexTuple(item).address().offset});
}

}  // namespace walkit
