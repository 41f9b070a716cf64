#include "tools/waldump/ending.h"

#include "heapfile/base/error.h"
#include "heapfile/base/text_buffer.h"
#include "heapfile/io/console.h"
#include "tools/common/messages.h"

namespace walkit {

void tell_of_skipped_bytes(std::string_view program, const LogFormat& format, Lsn start,
                           Lsn first_record, bool may_use_stdout) {
    if (first_record == start || format.offset_in_segment(start) == 0) {
        return;
    }
    const std::uint64_t skipped = first_record - start;
    const std::string remark =
        fmt::format("first record is after {}, at {}, skipping over {} {}", start, first_record,
                    skipped, skipped == 1 ? "byte" : "bytes");
    if (may_use_stdout && format.version < PgVersion::v17) {
        write_stdout(remark + '\n');
    } else {
        tell(program, remark);
    }
}

ExitStatus end_as_waldump(const LogEnd& end, LogRange range, bool end_was_given) {
    if (end.kind == LogEnd::Kind::damaged) {
        tell("waldump", "damaged WAL: " + end.describe());
        return ExitStatus::finding;
    }
    if (end.kind == LogEnd::Kind::clean && end.last_record == Lsn::invalid) {
        throw Error("could not find a valid record after {}: {}", range.start, end.describe());
    }
    if (end.kind == LogEnd::Kind::clean && end_was_given) {
        tell("waldump",
             fmt::format("the WAL ends at {}, before --end {}", end.last_end, range.end));
    }
    return ExitStatus::fine;
}

ExitStatus end_as_pg_waldump(const LogEnd& end, const Log& log, LogRange range) {
    const PgVersion version = log.format().version;
    std::string message;
    if (end.obstacle == Obstacle::missing_segment) {
        message = fmt::format("could not find file \"{}\": No such file or directory", end.segment);
    } else if (end.obstacle == Obstacle::short_segment) {
        const char* quote = version >= PgVersion::v17 ? "\"" : "";
        const SegmentNumber number = log.format().segment_of(end.position);
        const std::uint32_t page = log.format().offset_in_segment(page_start(end.position));
        ByteVector buffer(wal_page_size);
        const MutableBytes piece(buffer);
        const auto segment = log.open(number).segment;
        const std::size_t got = segment ? segment->read_pieces(page, {&piece, 1}) : 0;
        message = fmt::format("could not read from file {0}{1}{0}, offset {2}: read 0 of {3}",
                              quote, end.segment, page + got, wal_page_size - got);
    } else if (end.last_record == Lsn::invalid) {
        message = fmt::format("could not find a valid record after {}", range.start);
    } else if (end.kind == LogEnd::Kind::stopped) {
        return ExitStatus::fine;
    } else {
        message = fmt::format("error in WAL record at {}: {}", end.last_record, end.cause);
    }
    tell("pg_waldump", (version >= PgVersion::v15 ? "error: " : "fatal: ") + message);
    return ExitStatus::finding;
}

}  // namespace walkit
