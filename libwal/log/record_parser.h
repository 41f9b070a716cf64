// Splits one record's bytes into block references and main data.
#pragma once

#include <vector>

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

/// The CRC that a whole record should carry.
std::uint32_t record_crc(Bytes bytes);

}  // namespace walkit
