// How the log is laid out: segments of 8 kB pages, each page opening with a header, and records
// aligned to 8 bytes that run on across both.
#pragma once

#include <string>

#include "heapfile/base/bytes.h"
#include "heapfile/base/types.h"
#include "heapfile/base/version.h"

namespace walkit {

inline constexpr std::size_t wal_page_size = 8192;
inline constexpr std::size_t short_page_header_size = 24;
inline constexpr std::size_t long_page_header_size = 40;
inline constexpr std::size_t record_header_size = 24;
/// The server cannot allocate, and so neither write nor read, a longer record.
inline constexpr std::size_t max_record_size = 0x3FFFFFFF;
/// The server removes files named like this from pg_wal after a crash.
inline constexpr std::string_view temporary_segment_prefix = "xlogtemp.";

namespace wal_page_flag {
inline constexpr std::uint16_t continues_record = 0x0001;
inline constexpr std::uint16_t long_header = 0x0002;
inline constexpr std::uint16_t images_removable = 0x0004;
inline constexpr std::uint16_t overwrites_record = 0x0008;
inline constexpr std::uint16_t all = 0x000F;
}  // namespace wal_page_flag

/// As stored. Only a segment's first page has the fields from system_id on.
struct WalPageHeader {
    std::uint16_t magic;
    std::uint16_t flags;
    TimelineId timeline;
    Lsn address;
    std::uint32_t remaining_length;
    std::uint32_t padding;
    std::uint64_t system_id;
    std::uint32_t segment_size;
    std::uint32_t page_size;
};
static_assert(sizeof(WalPageHeader) == long_page_header_size);

enum class RmgrId : std::uint8_t {
    xlog,
    transaction,
    storage,
    clog,
    database,
    tablespace,
    multixact,
    relmap,
    standby,
    heap2,
    heap,
    btree,
    hash,
    gin,
    gist,
    sequence,
    spgist,
    brin,
    commit_ts,
    replication_origin,
    generic,
    logical_message,
    first_custom = 128,
};
inline constexpr std::size_t builtin_rmgr_count = 22;

/// As stored. The CRC covers the rest of the record, then the 20 bytes before the CRC.
struct RecordHeader {
    std::uint32_t total_length;
    Xid xid;
    Lsn previous;
    std::uint8_t info;
    RmgrId rmgr;
    std::uint16_t padding;
    std::uint32_t crc;
};
static_assert(sizeof(RecordHeader) == record_header_size);

/// After the record header come small headers, each opening with a block id or one of these.
namespace part_id {
inline constexpr std::uint8_t max_block = 32;
inline constexpr std::uint8_t top_level_xid = 252;
inline constexpr std::uint8_t origin = 253;
inline constexpr std::uint8_t long_data = 254;
inline constexpr std::uint8_t short_data = 255;
}  // namespace part_id

namespace block_flag {
inline constexpr std::uint8_t fork_mask = 0x0F;
inline constexpr std::uint8_t has_image = 0x10;
inline constexpr std::uint8_t has_data = 0x20;
inline constexpr std::uint8_t will_init = 0x40;
inline constexpr std::uint8_t same_relation = 0x80;
}  // namespace block_flag

/// The bits of an image header; 0 where the release lacks the method.
struct ImageFlags {
    std::uint8_t has_hole, apply, pglz, lz4, zstd;
};

constexpr ImageFlags image_flags(PgVersion version) {
    return version >= PgVersion::v15 ? ImageFlags{0x01, 0x02, 0x04, 0x08, 0x10}
                                     : ImageFlags{0x01, 0x04, 0x02, 0, 0};
}

/// The XLOG record after which the rest of its segment is unused.
inline constexpr std::uint8_t switch_opcode = 0x40;

/// The position of a segment in the log: its first LSN divided by the segment size.
using SegmentNumber = std::uint64_t;

struct SegmentId {
    TimelineId timeline{};
    SegmentNumber number = 0;

    friend bool operator==(SegmentId, SegmentId) = default;
    friend auto operator<=>(SegmentId, SegmentId) = default;
};

/// What all segments of one cluster's log have in common.
struct LogFormat {
    PgVersion version{};
    std::uint64_t system_id = 0;
    std::uint32_t segment_size = 0;

    SegmentNumber segment_of(Lsn lsn) const { return raw(lsn) >> std::countr_zero(segment_size); }
    Lsn segment_start(SegmentNumber number) const { return Lsn{number * segment_size}; }
    std::uint32_t offset_in_segment(Lsn lsn) const {
        return static_cast<std::uint32_t>(raw(lsn)) & (segment_size - 1);
    }
    std::size_t page_header_size(Lsn page) const {
        return offset_in_segment(page) < wal_page_size ? long_page_header_size
                                                       : short_page_header_size;
    }
    /// Where the record after one that ends at `end` starts: past the page header, if one is due.
    Lsn record_start(Lsn end) const {
        return raw(end) % wal_page_size == 0 ? end + page_header_size(end) : end;
    }

    /// The 24 hexadecimal digits.
    std::string segment_name(SegmentId segment) const;
    /// Nothing unless `name` is 24 upper-case hexadecimal digits that suit the segment size.
    std::optional<SegmentId> parse_segment_name(std::string_view name) const;

    friend bool operator==(const LogFormat&, const LogFormat&) = default;
};

constexpr bool is_valid_segment_size(std::uint64_t size) {
    return std::has_single_bit(size) && size >= (1U << 20) && size <= (1U << 30);
}

constexpr Lsn page_start(Lsn lsn) {
    return lsn - raw(lsn) % wal_page_size;
}

/// Reads the format from the first bytes of a segment. Throws DataError if they are not a long
/// page header of a known release.
LogFormat read_log_format(Bytes segment_start);

}  // namespace walkit
