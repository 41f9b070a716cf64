#include "libwal/archive/archive.h"
#include "libwal/log/scan.h"
#include "tests/fuzz/targets.h"

namespace walkit {

void fuzz_log(Cursor in) {
    static constexpr std::array<const char*, 5> names{
        "/wal/000000010000000000000010", "/wal/000000010000000000000010.partial",
        "/wal/000000010000000000000010.lzma", "/wal/000000010000000000000010.br", "/wal.tar"};
    const std::string path = names.at(in.read<Byte>() % names.size());
    MemoryFileSystem fs;
    fs.put(path, in.read_rest());
    const std::unique_ptr<SegmentSource> source =
        open_archive(fs, path.starts_with("/wal/") ? "/wal" : path, 1);
    const Log log(*source, TimelineHistory::read(*source, TimelineId::first));
    static WorkerPool pool(1);
    for (const SegmentNumber segment : log.present_segments()) {
        Lsn previous_end{};
        const auto visit = [&](const Record& record) {
            require(previous_end <= record.lsn && record.lsn < record.end_lsn, "records advance");
            previous_end = record.end_lsn;
            return true;
        };
        for_each_record(log, {log.format().segment_start(segment)}, pool, visit).describe();
    }
}

}  // namespace walkit
