#include "libwal/log/record_builder.h"

#include <algorithm>

#include "heapfile/base/crc32c.h"
#include "heapfile/base/error.h"

namespace walkit {
namespace {

/// Id, flags and data length; image header; locator; block number.
constexpr std::size_t longest_block_header = 4 + 5 + sizeof(Locator) + sizeof(BlockNumber);
/// The origin and the long form of the main data's header.
constexpr std::size_t longest_other_headers = 3 + 5;

struct ImageHole {
    std::uint16_t offset = 0;
    std::uint16_t length = 0;
};

ImageHole hole_to_omit(const NewBlock& block, PageView image) {
    if (!block.omit_hole || image.lower() < page_header_size || image.upper() <= image.lower() ||
        image.upper() > page_size) {
        return {};
    }
    return {static_cast<std::uint16_t>(image.lower()),
            static_cast<std::uint16_t>(image.upper() - image.lower())};
}

template <Plain T>
void emit(Byte*& out, T value) {
    store(out, value);
    out += sizeof value;
}

/// An upper bound on the record's length.
std::size_t checked_room_for(const NewRecord& record) {
    std::size_t room = record_header_size + longest_other_headers + record.main_data.size();
    int previous_id = -1;
    for (const NewBlock& block : record.blocks) {
        const std::size_t data_size = block.data.size() + block.data_tail.size();
        if (block.id <= previous_id || block.id > part_id::max_block) {
            throw Error("block id {} is out of order or above {}", block.id, part_id::max_block);
        }
        if (data_size > UINT16_MAX) {
            throw Error("{} bytes of data are too many for one block reference", data_size);
        }
        previous_id = block.id;
        room += longest_block_header + data_size + (block.image ? page_size : 0);
    }
    if (room > max_record_size) {
        throw Error("a record of about {} bytes is longer than the server can read", room);
    }
    return room;
}

void emit_block_header(Byte*& out, const NewBlock& block, bool same_relation, PgVersion version) {
    const auto data_size = static_cast<std::uint16_t>(block.data.size() + block.data_tail.size());
    emit(out, block.id);
    emit(out, static_cast<Byte>(raw(block.page.fork) | (block.image ? block_flag::has_image : 0) |
                                (data_size != 0 ? block_flag::has_data : 0) |
                                (block.will_init ? block_flag::will_init : 0) |
                                (same_relation ? block_flag::same_relation : 0)));
    emit(out, data_size);
    if (block.image) {
        const ImageHole hole = hole_to_omit(block, *block.image);
        const ImageFlags flags = image_flags(version);
        emit(out, static_cast<std::uint16_t>(page_size - hole.length));
        emit(out, hole.offset);
        emit(out, static_cast<Byte>(flags.apply | (hole.length != 0 ? flags.has_hole : 0)));
    }
    if (!same_relation) {
        emit(out, block.page.locator);
    }
    emit(out, block.page.block);
}

void emit_part_headers(Byte*& out, const NewRecord& record, PgVersion version) {
    const Locator* previous = nullptr;
    for (const NewBlock& block : record.blocks) {
        emit_block_header(out, block, previous != nullptr && *previous == block.page.locator,
                          version);
        previous = &block.page.locator;
    }
    if (record.origin != 0) {
        emit(out, part_id::origin);
        emit(out, record.origin);
    }
    if (record.main_data.size() > UINT8_MAX) {
        emit(out, part_id::long_data);
        emit(out, static_cast<std::uint32_t>(record.main_data.size()));
    } else if (!record.main_data.empty()) {
        emit(out, part_id::short_data);
        emit(out, static_cast<Byte>(record.main_data.size()));
    }
}

void emit_payloads(Byte*& out, const NewRecord& record) {
    for (const NewBlock& block : record.blocks) {
        if (block.image) {
            const ImageHole hole = hole_to_omit(block, *block.image);
            out = copy_bytes(out, block.image->bytes().first(hole.offset));
            out = copy_bytes(out, block.image->bytes().subspan(hole.offset + hole.length));
        }
        out = copy_bytes(copy_bytes(out, block.data), block.data_tail);
    }
    out = copy_bytes(out, record.main_data);
}

}  // namespace

std::size_t NewBatch::add(const NewRecord& record) {
    const std::size_t needed = used_ + max_align(checked_room_for(record));
    if (needed > bytes_.size()) {
        bytes_.resize(std::max(needed, bytes_.size() + bytes_.size() / 2));
    }
    Byte* const start = bytes_.data() + used_;
    Byte* const body = start + record_header_size;
    Byte* out = body;
    emit_part_headers(out, record, version_);
    emit_payloads(out, record);

    const auto length = static_cast<std::uint32_t>(out - start);
    std::fill(out, start + max_align(length), Byte{0});
    store(start, RecordHeader{length, record.xid, Lsn::invalid, record.info, record.rmgr, 0,
                              crc32c(Bytes(body, out))});
    records_.push_back({used_, length, Lsn::invalid, Lsn::invalid});
    used_ += max_align(length);
    return records_.size() - 1;
}

void NewBatch::clear() {
    used_ = 0;
    records_.clear();
    placed_at_ = Lsn::invalid;
}

Lsn record_end(const LogFormat& format, Lsn previous_end, std::size_t total_length) {
    Lsn at = previous_end;
    for (std::size_t left = max_align(total_length); left > 0;) {
        at = format.record_start(at);
        const std::size_t step = std::min(left, wal_page_size - raw(at) % wal_page_size);
        at = at + step;
        left -= step;
    }
    return at;
}

}  // namespace walkit
