#include "libwal/log/format.h"

#include <charconv>

#include "libwal/log/other_release.h"

namespace walkit {
namespace {

/// The last 8 digits of a name count segments within 4 GiB.
std::uint64_t segments_per_name_group(std::uint32_t segment_size) {
    return (std::uint64_t{1} << 32) / segment_size;
}

}  // namespace

std::string LogFormat::segment_name(SegmentId segment) const {
    const std::uint64_t group = segments_per_name_group(segment_size);
    return fmt::format("{:08X}{:08X}{:08X}", raw(segment.timeline), segment.number / group,
                       segment.number % group);
}

std::optional<SegmentId> LogFormat::parse_segment_name(std::string_view name) const {
    if (name.size() != 24 || name.find_first_not_of("0123456789ABCDEF") != std::string_view::npos) {
        return std::nullopt;
    }
    const auto field = [&](std::size_t index) {
        std::uint32_t value = 0;
        std::from_chars(name.data() + 8 * index, name.data() + 8 * (index + 1), value, 16);
        return value;
    };
    const std::uint64_t group = segments_per_name_group(segment_size);
    if (field(2) >= group) {
        return std::nullopt;
    }
    return SegmentId{TimelineId{field(0)}, field(1) * group + field(2)};
}

LogFormat read_log_format(Bytes segment_start) {
    if (segment_start.size() < long_page_header_size) {
        throw DataError("too short to be a WAL segment: {} bytes", segment_start.size());
    }
    const auto header = load<WalPageHeader>(segment_start.data());
    const std::optional<PgVersion> version = find_version(&Release::wal_magic, header.magic);
    const bool is_long = (header.flags & wal_page_flag::long_header) != 0 &&
                         is_valid_segment_size(header.segment_size);
    if (!version && is_long && is_magic_of_other_release(header.magic)) {
        throw OtherReleaseError(
            "it is WAL of a release that is too {}, with magic number {:04X}; only PostgreSQL {} "
            "to {} are read",
            header.magic < releases.front().wal_magic ? "old" : "new", header.magic,
            PgVersion::oldest, PgVersion::newest);
    }
    if (!version) {
        throw DataError("not WAL of PostgreSQL {} to {}: its magic number is {:04X}",
                        PgVersion::oldest, PgVersion::newest, header.magic);
    }
    if (!is_long) {
        throw DataError("broken segment header: flags {:04X}, segment size {}", header.flags,
                        header.segment_size);
    }
    if (header.page_size != wal_page_size) {
        throw OtherReleaseError("WAL pages of {} bytes are not supported, only of {}",
                                header.page_size, wal_page_size);
    }
    return {*version, header.system_id, header.segment_size};
}

}  // namespace walkit
