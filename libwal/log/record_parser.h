// Splits one record's bytes into block references and main data.
#pragma once

#include <vector>

#include "heapfile/base/crc32c.h"
#include "libwal/log/record.h"

namespace walkit {

/// The most block references that so many bytes of records can hold.
constexpr std::size_t max_block_refs(std::size_t bytes) {
    return bytes / 8;
}

/// `bytes` is the whole record. Fills in all of `record` but its LSNs and version, which the
/// caller has set, and appends its references to `refs`, whose capacity must be enough to keep
/// earlier ones in place. Throws DataError.
void parse_record(Bytes bytes, Record& record, std::vector<BlockRef>& refs);
/// The same for what follows the RecordHeader.
void parse_record_body(Bytes body, Record& record, std::vector<BlockRef>& refs);
/// What a parsed record had after its RecordHeader. Main data comes last, even if it is empty.
inline Bytes body_of(const Record& record) {
    const std::size_t size = record.total_length - record_header_size;
    return {record.main_data.data() + record.main_data.size() - size, size};
}

inline void copy_header(const RecordHeader& header, Record& record) {
    record.total_length = header.total_length;
    record.xid = header.xid;
    record.previous = header.previous;
    record.info = header.info;
    record.rmgr = header.rmgr;
}

/// Nearly all records have little main data and name at most one page, without an image. Their
/// headers lie at fixed places. This parses the `body` of such a record, which follows the
/// RecordHeader, and returns false, having changed nothing, for any other.
[[gnu::always_inline]] inline bool parse_common_shape(Bytes body, Record& record,
                                                      std::vector<BlockRef>& refs) {
    constexpr std::size_t headers_size = 22;
    constexpr std::uint8_t other_shapes =
        block_flag::has_image | block_flag::same_relation | block_flag::fork_mask;
    const Byte* const at = body.data();
    if (body.size() >= 2 && at[0] == part_id::short_data && at[1] == body.size() - 2) {
        record.main_data = body.subspan(2);
        return true;
    }
    if (body.size() < headers_size || at[0] != 0 || (at[1] & other_shapes) != 0 ||
        at[20] != part_id::short_data) {
        return false;
    }
    const std::size_t data_size = load<std::uint16_t>(at + 2);
    const std::size_t main_size = at[21];
    if (headers_size + data_size + main_size != body.size() ||
        ((at[1] & block_flag::has_data) != 0) != (data_size != 0)) {
        return false;
    }
    BlockRef& ref = refs.emplace_back();
    ref.locator = load<Locator>(at + 4);
    ref.block = load<BlockNumber>(at + 16);
    ref.data = {at + headers_size, data_size};
    ref.will_init = (at[1] & block_flag::will_init) != 0;
    record.blocks = {&ref, 1};
    record.main_data = body.last(main_size);
    return true;
}

/// The CRC that a whole record should carry.
inline std::uint32_t record_crc(Bytes bytes) {
    return crc32c_joined(bytes.subspan(record_header_size),
                         bytes.first<offsetof(RecordHeader, crc)>());
}

}  // namespace walkit
