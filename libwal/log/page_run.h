// Consecutive WAL pages of one segment, read so that their contents join up without the headers.
#pragma once

#include <memory>

#include "libwal/log/log_end.h"

namespace walkit {

/// Something that stops reading. The cause is worded as the server's reader words it.
struct Stoppage {
    Obstacle obstacle;
    Lsn position;
    std::string cause;
};

class WalPageRun {
public:
    static constexpr std::size_t max_pages = 32;
    static constexpr std::size_t max_bytes = max_pages * wal_page_size;

    /// Reads from the page at `first` up to `end`, but not past max_pages or the segment's end.
    /// Keeps the pages before the first that is missing or has a wrong header.
    void load(const Log& log, Lsn first, Lsn end);

    /// Where the good pages end. A partial segment's may end inside a page, whose rest is zeros.
    Lsn end() const { return first_ + page_count_ * wal_page_size; }
    /// Why there are fewer pages than were asked for.
    const std::optional<Stoppage>& stoppage() const { return stoppage_; }

    /// `lsn` lies in a good page.
    const WalPageHeader& header(Lsn lsn) const { return headers_[(lsn - first_) / wal_page_size]; }
    /// `lsn` lies in a good page, past its header. The bytes run on to the end of the good pages.
    const Byte* content(Lsn lsn) const {
        return contents_->data() + (lsn - first_) - first_header_size_ -
               (lsn - first_) / wal_page_size * short_page_header_size;
    }

private:
    std::size_t read_pages(const Segment& segment, const LogFormat& format, std::size_t count);
    void check_headers(const Log& log, const Segment& segment);
    void blank_from(Lsn lsn);

    Lsn first_{};
    std::size_t first_header_size_ = 0;
    std::size_t page_count_ = 0;
    std::optional<Stoppage> stoppage_;
    std::array<WalPageHeader, max_pages> headers_{};
    std::unique_ptr<std::array<Byte, max_bytes>> contents_;
};

}  // namespace walkit
