#include "libwal/log/page_run.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "libwal/log/other_release.h"

namespace walkit {
namespace {

std::string page_place(const Log& log, Lsn page) {
    const std::uint32_t offset = log.format().offset_in_segment(page);
    return log.format().version >= PgVersion::v16
               ? fmt::format("WAL segment {}, LSN {}, offset {}", log.segment_name(page), page,
                             offset)
               : fmt::format("log segment {}, offset {}", log.segment_name(page), offset);
}

std::optional<std::string> foreign_origin(const LogFormat& format, const WalPageHeader& header) {
    const std::optional<PgVersion> version = find_version(&Release::wal_magic, header.magic);
    if (is_magic_of_other_release(header.magic) && header.system_id != format.system_id) {
        return fmt::format("is WAL of another release, with magic number {:04X}", header.magic);
    }
    if (!version || (header.flags & wal_page_flag::long_header) == 0) {
        return std::nullopt;
    }
    if (version != format.version) {
        return fmt::format("is WAL of PostgreSQL {}, not {}", *version, format.version);
    }
    if (header.system_id != format.system_id) {
        return fmt::format(
            "is from a different database system: its system identifier is {}, not {}",
            header.system_id, format.system_id);
    }
    if (header.segment_size != format.segment_size || header.page_size != wal_page_size) {
        return fmt::format(
            "is from a different database system: it has segments of {} bytes and pages of {}",
            header.segment_size, header.page_size);
    }
    return std::nullopt;
}

/// At a switch, the server recycles the old timeline's later segments under the new timeline's
/// names, with any numbers. Only the timeline in their pages shows that they are stale.
TimelineId oldest_timeline_at(const TimelineHistory& history, Lsn page) {
    // The oldest timeline that is known may have ancestors that are not.
    return page < history.spans().front().end ? TimelineId::first : history.timeline_at(page);
}

std::optional<Stoppage> check_page_header(const Log& log, const WalPageHeader& header, Lsn page,
                                          TimelineId timeline_before) {
    const LogFormat& format = log.format();
    const auto stop = [&](Obstacle obstacle, const std::string& what) {
        return Stoppage{obstacle, page, fmt::format("{} in {}", what, page_place(log, page))};
    };
    if (header.magic != release_of(format.version).wal_magic) {
        const bool blank = all_zero(bytes_of(header).first(short_page_header_size));
        return stop(blank ? Obstacle::unwritten : Obstacle::bad_page,
                    fmt::format("invalid magic number {:04X}", header.magic));
    }
    const bool is_long = (header.flags & wal_page_flag::long_header) != 0;
    if ((header.flags & ~wal_page_flag::all) != 0 ||
        is_long != (format.offset_in_segment(page) == 0)) {
        return stop(Obstacle::bad_page, fmt::format("invalid info bits {:04X}", header.flags));
    }
    if (header.address != page) {
        const bool recycled =
            format.offset_in_segment(header.address) == format.offset_in_segment(page);
        // At promotion a server may fill the rest of the new timeline's first segment with copies
        // of the old timeline's last page.
        const bool filler = header.timeline < log.history().newest() &&
                            page_start(header.address) == header.address;
        const bool stale = (header.address < page && (recycled || filler)) ||
                           (recycled && header.timeline < timeline_before);
        return stop(stale ? Obstacle::unwritten : Obstacle::bad_page,
                    fmt::format("unexpected pageaddr {}", header.address));
    }
    if (header.timeline < timeline_before || header.timeline > log.history().newest()) {
        return stop(header.timeline < timeline_before ? Obstacle::unwritten : Obstacle::bad_page,
                    fmt::format("out-of-sequence timeline ID {} (after {})", header.timeline,
                                timeline_before));
    }
    return std::nullopt;
}

}  // namespace

void WalPageRun::load(const Log& log, Lsn first, Lsn end) {
    const LogFormat& format = log.format();
    first_ = first;
    first_header_size_ = format.page_header_size(first);
    page_count_ = 0;
    stoppage_.reset();
    const auto missing = [&](Lsn from) {
        return Stoppage{Obstacle::missing_segment, from,
                        fmt::format("could not find file \"{}\"", log.segment_name(from))};
    };

    Log::OpenSegment open;
    try {
        open = log.open(format.segment_of(first));
    } catch (const DataError& error) {
        stoppage_ = {Obstacle::unreadable_segment, first, error.what()};
        return;
    }
    if (!open.segment || open.valid_until <= first) {
        stoppage_ = missing(first);
        return;
    }

    const std::size_t wanted =
        std::min({align_up(end - first, wal_page_size), max_bytes,
                  std::size_t{format.segment_size} - format.offset_in_segment(first)});
    std::size_t valid = read_pages(*open.segment, format, wanted / wal_page_size);
    if (open.valid_until < first + valid) {
        valid = open.valid_until - first;
        stoppage_ = missing(open.valid_until);
    } else if (valid < wanted) {
        stoppage_ = {
            open.segment->is_partial() ? Obstacle::unwritten : Obstacle::short_segment,
            first + valid,
            fmt::format("\"{}\" is cut short: it has no byte {} of {}", open.segment->path(),
                        format.offset_in_segment(first) + valid, format.segment_size)};
    }
    page_count_ = valid / wal_page_size;
    if (valid % wal_page_size > format.page_header_size(first + valid)) {
        ++page_count_;
        blank_from(first + valid);
    }
    check_headers(log, *open.segment);
}

std::size_t WalPageRun::read_pages(const Segment& segment, const LogFormat& format,
                                   std::size_t count) {
    if (!contents_) {
        contents_ = std::make_unique_for_overwrite<std::array<Byte, max_bytes>>();
    }
    std::array<MutableBytes, 2 * max_pages> pieces;
    Byte* next = contents_->data();
    for (std::size_t page = 0; page < count; ++page) {
        const std::size_t header_size = page == 0 ? first_header_size_ : short_page_header_size;
        pieces[2 * page] = {reinterpret_cast<Byte*>(&headers_[page]), header_size};
        pieces[2 * page + 1] = {next, wal_page_size - header_size};
        next += wal_page_size - header_size;
    }
    return segment.read_pieces(format.offset_in_segment(first_),
                               std::span(pieces).first(2 * count));
}

void WalPageRun::blank_from(Lsn lsn) {
    std::memset(contents_->data() + (content(lsn) - contents_->data()), 0, end() - lsn);
}

void WalPageRun::check_headers(const Log& log, const Segment& segment) {
    if (page_count_ > 0 && first_header_size_ == long_page_header_size) {
        if (const auto origin = foreign_origin(log.format(), headers_[0])) {
            stoppage_ = {Obstacle::foreign_segment, first_,
                         fmt::format("\"{}\" {}", segment.path(), *origin)};
            page_count_ = 0;
        }
    }
    TimelineId timeline = TimelineId::first;
    for (std::size_t page = 0; page < page_count_; ++page) {
        const Lsn address = first_ + page * wal_page_size;
        timeline = std::max(timeline, oldest_timeline_at(log.history(), address));
        if (auto fault = check_page_header(log, headers_[page], address, timeline)) {
            stoppage_ = std::move(fault);
            page_count_ = page;
        }
        timeline = headers_[page].timeline;
    }
}

}  // namespace walkit
