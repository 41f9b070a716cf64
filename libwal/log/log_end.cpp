#include "libwal/log/log_end.h"

#include <algorithm>

#include "heapfile/base/error.h"
#include "heapfile/base/worker_pool.h"
#include "libwal/log/record_batch.h"

namespace walkit {
namespace {

/// Looks for the first valid record after an obstacle.
class Prospector {
public:
    Prospector(const Log& log, const LogEnd& end) : log_(log), format_(log.format()), end_(end) {}

    Lsn find() {
        const SegmentNumber here = format_.segment_of(end_.position);
        if (const Lsn found = search_page(); found != Lsn::invalid) {
            return found;
        }
        if (const Lsn found = search_segment(page_start(end_.position) + wal_page_size, here, true);
            found != Lsn::invalid) {
            return found;
        }
        for (const SegmentNumber number : later_segments(here)) {
            const Lsn found = search_segment(format_.segment_start(number), number, false);
            if (found != Lsn::invalid) {
                return found;
            }
        }
        return Lsn::invalid;
    }

private:
    std::vector<SegmentNumber> later_segments(SegmentNumber here) const {
        if (!log_.source().list()) {
            return guess_later_segments(here);
        }
        std::vector<SegmentNumber> numbers = log_.present_segments();
        numbers.erase(numbers.begin(), std::upper_bound(numbers.begin(), numbers.end(), here));
        return numbers;
    }

    /// Each guess costs a fetch, so they thin out with the distance.
    std::vector<SegmentNumber> guess_later_segments(SegmentNumber here) const {
        constexpr SegmentNumber without_skipping = 32;
        constexpr SegmentNumber furthest = 1 << 16;
        constexpr std::size_t fetches_at_once = 4;
        std::vector<std::optional<SegmentNumber>> guesses;
        for (SegmentNumber distance = 1; distance <= furthest;
             distance += distance < without_skipping ? 1 : distance) {
            guesses.emplace_back(here + distance);
        }
        WorkerPool(fetches_at_once).run(guesses.size(), [&](std::size_t task, std::size_t) {
            try {
                if (!log_.open(*guesses[task]).segment) {
                    guesses[task].reset();
                }
            } catch (const DataError&) {
                guesses[task].reset();
            }
        });
        std::vector<SegmentNumber> found;
        for (const std::optional<SegmentNumber> guess : guesses) {
            if (guess) {
                found.push_back(*guess);
            }
        }
        return found;
    }

    /// Raw bytes, page headers included; fewer where the segment is short or cannot be read.
    Bytes read(Lsn from, std::size_t size) {
        buffer_.resize(size);
        const MutableBytes piece(buffer_);
        try {
            const auto segment = log_.open(format_.segment_of(from)).segment;
            return piece.first(
                segment ? segment->read_pieces(format_.offset_in_segment(from), {&piece, 1}) : 0);
        } catch (const DataError&) {
            return {};
        }
    }

    Lsn first_record(LogStretch stretch) {
        batch_.read(log_, stretch);
        return batch_.records().empty() ? Lsn::invalid : batch_.records().front().lsn;
    }

    /// Only a segment's first page names its cluster; the others would pass for ours.
    bool is_foreign(SegmentNumber number) {
        const Lsn start = format_.segment_start(number);
        first_record({start, start + 1, false});
        return batch_.stoppage() && batch_.stoppage()->obstacle == Obstacle::foreign_segment;
    }

    /// No header leads to the records after the obstacle on its own page, so try each place.
    /// Their backward links rule out what is left from the file's earlier life.
    Lsn search_page() {
        if (end_.obstacle == Obstacle::foreign_segment) {
            return Lsn::invalid;
        }
        const Lsn page = page_start(end_.position);
        const Bytes bytes = read(page, wal_page_size);
        for (std::size_t at = max_align(end_.position - page + 1);
             at + record_header_size <= bytes.size(); at += 8) {
            const auto header = load<RecordHeader>(bytes.data() + at);
            const Lsn start = page + at;
            if (header.previous >= end_.last_end && header.previous < start &&
                batch_.read_one(log_, start) != nullptr) {
                return start;
            }
        }
        return Lsn::invalid;
    }

    /// Unless `thorough`, a segment that opens like an unused one is taken to be one.
    Lsn search_segment(Lsn from, SegmentNumber number, bool thorough) {
        if (is_foreign(number)) {
            return Lsn::invalid;
        }
        const Lsn segment_end = format_.segment_start(number + 1);
        while (from < segment_end) {
            const Bytes bytes = read(from, std::min(WalPageRun::max_bytes, segment_end - from));
            bool in_use = false;
            for (std::size_t at = 0; at + long_page_header_size <= bytes.size();
                 at += wal_page_size) {
                const Lsn page = from + at;
                if (load<WalPageHeader>(bytes.data() + at).address != page) {
                    continue;
                }
                in_use = true;
                const Lsn found = first_record({page, page + wal_page_size, false});
                if (found != Lsn::invalid) {
                    return found;
                }
            }
            if (bytes.empty() || !(in_use || thorough)) {
                break;
            }
            from = from + WalPageRun::max_bytes;
        }
        return Lsn::invalid;
    }

    const Log& log_;
    const LogFormat& format_;
    const LogEnd& end_;
    ByteVector buffer_;
    RecordBatch batch_;
};

}  // namespace

std::string LogEnd::describe() const {
    if (obstacle == Obstacle::none) {
        return fmt::format("reading stopped at {}", last_end);
    }
    std::string text = fmt::format("segment {}, at {}: {}", segment, position, cause);
    if (resumes_at != Lsn::invalid) {
        text += fmt::format("; valid WAL goes on at {}", resumes_at);
    }
    return text;
}

void judge_end(const Log& log, LogEnd& end) {
    end.resumes_at = Prospector(log, end).find();
    const bool could_be_end =
        end.obstacle == Obstacle::unwritten || end.obstacle == Obstacle::missing_segment;
    end.kind = could_be_end && end.resumes_at == Lsn::invalid ? LogEnd::Kind::clean
                                                              : LogEnd::Kind::damaged;
}

Lsn skip_unused_pages(const Log& log, Lsn lsn) {
    const Lsn next_segment = log.format().segment_start(log.format().segment_of(lsn) + 1);
    if (log.format().offset_in_segment(lsn) < wal_page_size || next_segment < lsn) {
        return lsn;
    }
    RecordBatch batch;
    batch.read(log, {page_start(lsn), page_start(lsn) + 1});
    if (!batch.stoppage() || batch.stoppage()->obstacle != Obstacle::unwritten) {
        return lsn;
    }
    // The next record's backward link shows whether the blank pages should have held any.
    const Record* next = batch.read_one(log, next_segment);
    return next != nullptr && next->previous < page_start(lsn) ? next_segment : lsn;
}

}  // namespace walkit
