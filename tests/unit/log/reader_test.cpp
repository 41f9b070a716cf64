// The parallel reader on logs whose records fall across every kind of boundary, whole and damaged.
// What real servers write is covered by the golden and oracle tests.
#include <random>

#include "heapfile/io/files.h"
#include "libwal/archive/archive.h"
#include "libwal/log/log_writer.h"
#include "libwal/log/scan.h"
#include "tests/unit/scratch_folder.h"

using namespace walkit;

namespace {

constexpr LogFormat small_format{PgVersion::v17, 42, 1 << 20};
constexpr Lsn first_lsn{(1 << 20) + long_page_header_size};

struct Seen {
    Lsn lsn;
    Lsn end;
    std::size_t size;

    friend bool operator==(const Seen&, const Seen&) = default;
};

class ScratchLog : public ScratchFolder {
public:
    /// Records from nothing to longer than a segment, with a switch among them.
    explicit ScratchLog(std::uint32_t seed) : random(seed) {
        LogWriter writer(
            *fs,
            {.directory = directory, .format = small_format, .end = small_format.segment_start(1)});
        const ByteVector data(1'200'000, 0x5A);
        for (std::size_t index = 0; index < 600; ++index) {
            const std::size_t size =
                index == 200 ? data.size() : random() % (index % 10 == 0 ? 30'000 : 120);
            const Lsn lsn = writer.append(
                {.rmgr = RmgrId::logical_message, .main_data = Bytes(data).first(size)});
            written.push_back({lsn, writer.end(), size});
            if (index == 400) {
                writer.switch_segment();
                written.push_back({writer.last_record(), writer.end(), 0});
            }
        }
        writer.sync();
    }

    LogEnd read(ScanRange range, std::size_t workers = 3) {
        const auto source = open_archive(*fs, directory, 1);
        WorkerPool pool(workers);
        seen.clear();
        return for_each_record(
            Log(*source, TimelineHistory(TimelineId::first)), range, pool,
            [&](const Record& record) {
                seen.push_back({record.lsn, record.end_lsn, record.main_data.size()});
                return true;
            });
    }

    std::string path_of(Lsn lsn) const {
        return join_path(directory, small_format.segment_name(
                                        {TimelineId::first, small_format.segment_of(lsn)}));
    }

    void flip(Lsn lsn, Byte bits) const {
        const auto file = fs->open(path_of(lsn), OpenMode::update);
        std::array<Byte, 1> byte{};
        file->read(small_format.offset_in_segment(lsn), byte);
        byte[0] ^= bits;
        file->write(small_format.offset_in_segment(lsn), byte);
    }

    std::mt19937 random;
    std::vector<Seen> written;
    std::vector<Seen> seen;
};

}  // namespace

TEST_CASE("Any number of workers reads what was written, and finds a clean end") {
    ScratchLog log(GENERATE(1U, 2U, 3U));
    const LogEnd end = log.read({first_lsn, Lsn::max, true}, GENERATE(1U, 5U));
    CHECK(log.seen == log.written);
    CHECK(end.kind == LogEnd::Kind::clean);
    CHECK(end.last_end == log.written.back().end);
}

TEST_CASE("A range holds exactly the records that start in it") {
    ScratchLog log(4);
    for (int round = 0; round < 40; ++round) {
        const Seen& from = log.written[log.random() % 399];
        const Lsn start = from.lsn + log.random() % (from.end - from.lsn);
        const Lsn stop = start + log.random() % 1'500'000;
        std::vector<Seen> expected;
        std::copy_if(log.written.begin(), log.written.end(), std::back_inserter(expected),
                     [&](const Seen& record) { return record.lsn >= start && record.lsn < stop; });
        log.read({start, stop});
        REQUIRE(log.seen == expected);
    }
}

TEST_CASE("A changed bit stops reading at its record, and is never taken for the end") {
    ScratchLog log(5);
    for (int round = 0; round < 60; ++round) {
        const std::size_t index = log.random() % (log.written.size() - 1);
        const Seen& victim = log.written[index];
        const Lsn place = victim.lsn + log.random() % (record_header_size + victim.size);
        if (place - page_start(place) < long_page_header_size) {
            continue;  // Not a byte of the record.
        }
        const auto bits = static_cast<Byte>(1U << log.random() % 8);
        log.flip(place, bits);
        const LogEnd end = log.read({first_lsn, Lsn::max, true});
        CAPTURE(to_string(place), end.describe());
        REQUIRE(end.kind == LogEnd::Kind::damaged);
        REQUIRE(log.seen.size() == index);
        REQUIRE(end.resumes_at == log.written[index + 1].lsn);
        log.read({end.resumes_at});
        REQUIRE(log.seen.size() == log.written.size() - index - 1);
        log.flip(place, bits);
    }
}

TEST_CASE("A bad CRC in the very last record is damage too") {
    ScratchLog log(6);
    const Lsn last = log.written.back().lsn;
    log.flip(last + 4, 1);
    const LogEnd end = log.read({first_lsn, Lsn::max, true});
    CHECK(end.kind == LogEnd::Kind::damaged);
    CHECK(end.cause ==
          fmt::format("incorrect resource manager data checksum in record at {}", last));
}

TEST_CASE("A missing segment is a gap only if WAL follows it") {
    ScratchLog log(7);
    log.fs->remove(log.path_of(log.written.back().lsn));
    CHECK(log.read({first_lsn, Lsn::max, true}).kind == LogEnd::Kind::clean);
    log.fs->remove(log.path_of(first_lsn));
    const LogEnd end = log.read({first_lsn, Lsn::max, true});
    CHECK(end.kind == LogEnd::Kind::damaged);
    CHECK(end.segment == "000000010000000000000001");
}

TEST_CASE("A history file gives each timeline its part of the log") {
    const auto history = TimelineHistory::parse(
        TimelineId{4}, "# note\n1\t0/3000100\tbefore\r\n\n3\t0/5000000\tafter\n");
    CHECK(history.timeline_at(Lsn{0x30000FF}) == TimelineId{1});
    CHECK(history.timeline_at(Lsn{0x3000100}) == TimelineId{3});
    CHECK(history.timeline_at(Lsn{0x5000000}) == TimelineId{4});
    CHECK(history.find(TimelineId{2}) == nullptr);
    CHECK_THROWS_WITH(TimelineHistory::parse(TimelineId{4}, "1\t0/1\n2 oops\n"),
                      "00000004.history, line 2: expected a timeline number and an LSN");
    CHECK_THROWS_WITH(
        TimelineHistory::parse(TimelineId{4}, "2\t0/1\n1\t0/2\n"),
        "00000004.history, line 2: timelines must rise, and stay below the file's own");
}
