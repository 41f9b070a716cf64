#include "libwal/log/record_parser.h"

#include "heapfile/base/cursor.h"
#include "heapfile/base/error.h"

namespace walkit {
namespace {

/// Reads an image's header and returns its stored length.
std::size_t parse_image_header(Cursor& in, PgVersion version, BlockRef& ref) {
    const auto length = in.read<std::uint16_t>();
    ref.hole_offset = in.read<std::uint16_t>();
    const auto bits = in.read<std::uint8_t>();
    const ImageFlags flags = image_flags(version);
    ref.apply_image = (bits & flags.apply) != 0;
    if ((bits & flags.pglz) != 0) {
        ref.compression = ImageCompression::pglz;
    } else if ((bits & flags.lz4) != 0) {
        ref.compression = ImageCompression::lz4;
    } else if ((bits & flags.zstd) != 0) {
        ref.compression = ImageCompression::zstd;
    }
    const bool has_hole = (bits & flags.has_hole) != 0;
    if (ref.compression == ImageCompression::none) {
        ref.hole_length = static_cast<std::uint16_t>(page_size - length);
    } else if (has_hole) {
        ref.hole_length = in.read<std::uint16_t>();
    }
    if (length == 0 || length > page_size || has_hole != (ref.hole_length != 0) ||
        has_hole != (ref.hole_offset != 0) ||
        std::size_t{ref.hole_offset} + ref.hole_length > page_size) {
        throw DataError("block reference {} has an image of {} bytes with a hole of {} at {}",
                        ref.id, length, ref.hole_length, ref.hole_offset);
    }
    return length;
}

struct PayloadSizes {
    std::size_t image;
    std::size_t data;
};

inline PayloadSizes parse_block_header(Cursor& in, PgVersion version, const BlockRef* before,
                                       BlockRef& ref) {
    const Byte* const fixed = in.read_bytes(3).data();
    const std::uint8_t flags = fixed[0];
    PayloadSizes sizes{0, load<std::uint16_t>(fixed + 1)};
    if ((flags & block_flag::fork_mask) >= fork_count ||
        ((flags & block_flag::has_data) != 0) != (sizes.data != 0)) [[unlikely]] {
        throw DataError("block reference {} has flags 0x{:02X} and {} bytes of data", ref.id, flags,
                        sizes.data);
    }
    ref.fork = static_cast<Fork>(flags & block_flag::fork_mask);
    ref.will_init = (flags & block_flag::will_init) != 0;
    if ((flags & block_flag::has_image) != 0) {
        sizes.image = parse_image_header(in, version, ref);
    }
    if ((flags & block_flag::same_relation) == 0) {
        ref.locator = in.read<Locator>();
    } else if (before != nullptr) {
        ref.locator = before->locator;
    } else {
        throw DataError("the first block reference names no relation");
    }
    ref.block = in.read<BlockNumber>();
    return sizes;
}

}  // namespace

void parse_record(Bytes bytes, Record& record, std::vector<BlockRef>& refs) {
    Cursor in(bytes);
    copy_header(in.read<RecordHeader>(), record);
    parse_record_body(in.read_rest(), record, refs);
}

void parse_record_body(Bytes body, Record& record, std::vector<BlockRef>& refs) {
    Cursor in(body);
    std::array<PayloadSizes, part_id::max_block + 1> sizes;
    std::size_t count = 0;
    std::size_t payload = 0;
    std::size_t main_size = 0;
    const BlockRef* before = nullptr;
    while (in.remaining() > payload) {
        const auto id = in.read<std::uint8_t>();
        if (id <= part_id::max_block) {
            if (before != nullptr && id <= before->id) [[unlikely]] {
                throw DataError("block id {} is out of order", id);
            }
            BlockRef& ref = refs.emplace_back();
            ref.id = id;
            sizes[count] = parse_block_header(in, record.version, before, ref);
            payload += sizes[count].image + sizes[count].data;
            ++count;
            before = &ref;
        } else if (id == part_id::short_data) {
            main_size = in.read<std::uint8_t>();
            break;  // The main data's header is the last.
        } else if (id == part_id::long_data) {
            main_size = in.read<std::uint32_t>();
            break;
        } else if (id == part_id::origin) {
            record.origin = in.read<std::uint16_t>();
        } else if (id == part_id::top_level_xid && record.version >= PgVersion::v14) {
            record.top_level_xid = in.read<Xid>();
        } else {
            throw DataError("invalid block id {}", id);
        }
    }
    if (in.remaining() != payload + main_size) [[unlikely]] {
        throw DataError("its parts take {} bytes, but {} are left for them", payload + main_size,
                        in.remaining());
    }

    const Byte* at = in.read_rest().data();
    const std::span<BlockRef> mine = std::span(refs).last(count);
    for (std::size_t index = 0; index < count; ++index) {
        mine[index].image = {at, sizes[index].image};
        at += sizes[index].image;
        mine[index].data = {at, sizes[index].data};
        at += sizes[index].data;
    }
    record.blocks = mine;
    record.main_data = {at, main_size};
}

}  // namespace walkit
