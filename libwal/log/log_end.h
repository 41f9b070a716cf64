// Why reading stopped.
#pragma once

#include <string>

#include "libwal/log/log.h"

namespace walkit {

/// What the reader met in place of a record.
enum class Obstacle : std::uint8_t {
    none,
    unwritten,  ///< Zeros, or a page left from the file's earlier life.
    missing_segment,
    short_segment,
    foreign_segment,  ///< Another cluster's or another release's.
    unreadable_segment,
    bad_page,
    bad_crc,
    bad_record,
};

struct LogEnd {
    enum class Kind : std::uint8_t {
        stopped,  ///< The caller had enough, or the end of the range was reached.
        clean,    ///< The log ends here.
        damaged,  ///< Bytes are wrong, or something is missing and valid WAL follows.
    };

    Kind kind = Kind::stopped;
    Obstacle obstacle = Obstacle::none;
    Lsn last_record{};    ///< The start of the last good record; invalid if there was none.
    Lsn last_end{};       ///< Its end, or where reading began.
    Lsn position{};       ///< Where the obstacle lies: a record's start or a page's.
    std::string segment;  ///< The name of the segment that holds `position`.
    std::string cause;    ///< In the words of that release's own reader, where it has any.
    Lsn resumes_at{};     ///< The next valid record after damage; invalid if there is none.

    /// "segment 000000010000000000000003, at 0/3000128: cause", and where WAL goes on.
    std::string describe() const;
};

/// Decides between a clean end and damage by looking for valid WAL after the obstacle.
void judge_end(const Log& log, LogEnd& end);

/// The start of the next segment if `lsn` lies in the blank pages that follow a segment switch.
/// Otherwise `lsn`.
Lsn skip_unused_pages(const Log& log, Lsn lsn);

}  // namespace walkit
