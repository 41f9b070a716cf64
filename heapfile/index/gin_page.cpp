#include "heapfile/index/gin_page.h"

#include "heapfile/base/error.h"

namespace walkit {
namespace {

// A segment is its first address, a byte count, and the distances from each address to the next,
// seven bits a byte. For the distances, an address is one number with the offset in its low bits.
constexpr std::size_t segment_header_size = ItemPointer::stored_size + sizeof(std::uint16_t);
constexpr int address_offset_bits = 11;
constexpr int longest_distance_bits = 49;
constexpr Byte distance_continues = 0x80;

std::uint64_t address_as_number(ItemPointer address) {
    return std::uint64_t{raw(address.block)} << address_offset_bits | address.offset;
}

ItemPointer number_as_address(std::uint64_t number) {
    return {static_cast<BlockNumber>(number >> address_offset_bits),
            static_cast<OffsetNumber>(number & ((1U << address_offset_bits) - 1))};
}

std::uint64_t read_distance(Cursor& in) {
    std::uint64_t distance = 0;
    for (int shift = 0; shift < longest_distance_bits; shift += 7) {
        const auto part = in.read<Byte>();
        distance |= std::uint64_t{part & 0x7FU} << shift;
        if ((part & distance_continues) == 0) {
            return distance;
        }
    }
    throw DataError("a number in a GIN posting list does not end");
}

}  // namespace

Bytes read_gin_segment(Cursor& in) {
    Cursor header = in;
    header.skip(ItemPointer::stored_size);
    return in.read_bytes(segment_header_size + align_up(header.read<std::uint16_t>(), 2));
}

std::vector<ItemPointer> decode_gin_segment(Bytes segment) {
    Cursor in(segment);
    std::vector addresses{ItemPointer::load_from(in.read_bytes(ItemPointer::stored_size).data())};
    Cursor distances(in.read_bytes(in.read<std::uint16_t>()));
    std::uint64_t number = address_as_number(addresses.front());
    while (!distances.at_end()) {
        number += read_distance(distances);
        addresses.push_back(number_as_address(number));
    }
    return addresses;
}

ByteVector encode_gin_segment(std::span<const ItemPointer> addresses) {
    if (addresses.empty()) {
        throw DataError("a GIN posting list cannot be empty");
    }
    ByteVector segment(segment_header_size);
    addresses.front().store_to(segment.data());
    for (std::size_t i = 1; i < addresses.size(); ++i) {
        if (address_as_number(addresses[i]) <= address_as_number(addresses[i - 1])) {
            throw DataError("the addresses of a GIN posting list are out of order at ({},{})",
                            addresses[i].block, addresses[i].offset);
        }
        std::uint64_t distance =
            address_as_number(addresses[i]) - address_as_number(addresses[i - 1]);
        for (; distance >= distance_continues; distance >>= 7) {
            segment.push_back(static_cast<Byte>(distance | distance_continues));
        }
        segment.push_back(static_cast<Byte>(distance));
    }
    if (segment.size() > gin_content_capacity) {
        throw DataError("a GIN posting list of {} bytes is larger than a page", segment.size());
    }
    store(segment.data() + ItemPointer::stored_size,
          static_cast<std::uint16_t>(segment.size() - segment_header_size));
    segment.resize(align_up(segment.size(), 2));
    return segment;
}

}  // namespace walkit
