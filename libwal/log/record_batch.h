// The records that start in one short stretch of the log. Stretches can be read in any order and
// on any thread, because every page header tells where the page's first record starts.
#pragma once

#include <exception>
#include <vector>

#include "libwal/log/long_record.h"
#include "libwal/log/page_run.h"
#include "libwal/log/record.h"

namespace walkit {

/// At most WalPageRun::max_pages of one segment.
struct LogStretch {
    Lsn begin{};
    Lsn end{};
    bool starts_with_record = false;  ///< Otherwise the first record is searched for.

    /// The longest stretch from `begin` that does not pass `stop`.
    static LogStretch from(Lsn begin, Lsn stop) {
        return {begin, std::min(stop, Lsn{(raw(begin) / WalPageRun::max_bytes + 1) *
                                          WalPageRun::max_bytes})};
    }
};

class RecordBatch {
public:
    /// Never throws: a stretch read ahead of need may turn out not to matter. `previous` is the
    /// start of the record before the stretch, if that is known.
    void read(const Log& log, LogStretch stretch, Lsn previous = Lsn::invalid);
    /// Reads only the record at `start`, or after the page header there. Null if none is valid.
    const Record* read_one(const Log& log, Lsn start, Lsn previous = Lsn::invalid);
    void clear();

    const LogStretch& stretch() const { return stretch_; }
    std::span<const Record> records() const { return records_; }
    /// Where reading began; invalid if no record starts in the stretch.
    Lsn first() const { return first_; }
    /// Where the record after these is to be found; invalid if that is not known.
    Lsn next() const { return next_; }
    /// What was met at `next`, if the stretch could not be read to its end.
    const std::optional<Stoppage>& stoppage() const { return stoppage_; }
    /// Trouble with the source, as opposed to with the bytes.
    std::exception_ptr failure() const { return failure_; }

private:
    struct Extent {
        Bytes bytes;
        Lsn end;
    };

    bool find_first_record();
    bool is_record_past_stoppage() const;
    void read_records();
    void read_common_records();
    bool read_record();
    std::optional<Extent> follow_pages(Lsn start, std::uint32_t length);
    bool check_header(const RecordHeader& header, Lsn start);
    bool add_record(Extent extent, Lsn start);
    bool stop(Obstacle obstacle, Lsn position, std::string cause);
    bool stop_for_length(Obstacle obstacle, Lsn start, std::uint32_t length);

    const Log* log_ = nullptr;
    LogStretch stretch_;
    Lsn first_{};
    Lsn next_{};
    Lsn previous_{};
    std::optional<Stoppage> stoppage_;
    std::exception_ptr failure_;
    WalPageRun pages_;
    WalPageRun later_pages_;
    LongRecord last_record_;  ///< Put together here if it runs on past the stretch.
    std::vector<Record> records_;
    std::vector<BlockRef> refs_;
};

}  // namespace walkit
