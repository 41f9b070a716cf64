// The public API, through the shared library. tests/oracle/test_api.py holds it to real servers.
#include <wal/wal.h>

#include <array>
#include <cstdlib>

#include "heapfile/io/files.h"
#include "tests/unit/catch.h"

namespace {

using Catch::Matchers::Contains;

constexpr wal::Relation table{1663, 5, 16384};
constexpr wal::Xid xid{750};
constexpr std::array<std::uint8_t, 5> row{0, 42, 0, 0, 0};
constexpr wal::Tuple frozen_tuple{1, 0x0B00, 24, row};

class NewLog {
public:
    explicit NewLog(int pg_version = 18)
        : directory(temporary_directory()),
          writer(wal::Writer::create(directory, {pg_version, 7, 1 << 20})) {}
    NewLog(const NewLog&) = delete;
    NewLog& operator=(const NewLog&) = delete;
    ~NewLog() {
        { const wal::Writer finished = std::move(writer); }
        walkit::remove_tree(*fs, directory);
    }

    std::unique_ptr<walkit::FileSystem> fs = walkit::local_file_system();
    std::string directory;
    wal::Writer writer;

private:
    static std::string temporary_directory() {
        std::string path = "/tmp/walkit-api-XXXXXX";
        REQUIRE(mkdtemp(path.data()) != nullptr);
        return path;
    }
};

std::vector<wal::Lsn> read_positions(wal::Reader& reader) {
    std::vector<wal::Lsn> positions;
    while (const wal::Record* record = reader.next()) {
        positions.push_back(record->lsn());
    }
    return positions;
}

/// About 3 MB: several segments, and many of the reader's batches.
std::vector<wal::Lsn> append_many(wal::Writer& writer) {
    const std::vector<std::uint8_t> payload(10000, 0xAB);
    std::vector<wal::Lsn> positions(300);
    for (wal::Lsn& position : positions) {
        position = writer.append(128, 0, xid, {}, payload);
    }
    writer.sync();
    return positions;
}

TEST_CASE("A multi-insert comes back with its offsets, flags and tuples") {
    NewLog log;
    const wal::MultiInsert written{
        table, 7, wal::MultiInsert::all_visible_cleared, {4, 9}, {frozen_tuple, frozen_tuple}};
    CHECK(wal::to_string(log.writer.append_multi_insert(xid, written)) == "0/100028");
    log.writer.sync();

    wal::Reader reader(log.directory);
    CHECK(reader.format().system_id == 7);
    const wal::Record* record = reader.next();
    REQUIRE(record != nullptr);
    CHECK(record->manager() + "/" + record->type() == "Heap2/MULTI_INSERT");
    CHECK(record->xid() == xid);
    CHECK(record->block(0).number == 7);
    CHECK_THROWS_AS(record->block(1), wal::Error);
    std::array<std::uint8_t, wal::page_size> page{};
    CHECK_FALSE(record->copy_image(0, page));
    const wal::MultiInsert read = record->multi_insert().value();
    CHECK(read.flags == 0x01);
    CHECK(read.offsets == written.offsets);
    REQUIRE(read.tuples.size() == 2);
    CHECK(read.tuples[1].infomask == 0x0B00);
    CHECK(read.tuples[1].body[1] == 42);
    CHECK(reader.next() == nullptr);
    CHECK(reader.next() == nullptr);
}

TEST_CASE("A multi-insert that would build a wrong page is refused") {
    NewLog log;
    const auto append = [&](std::uint8_t flags, std::vector<std::uint16_t> offsets,
                            std::vector<wal::Tuple> tuples) {
        log.writer.append_multi_insert(xid,
                                       {table, 0, flags, std::move(offsets), std::move(tuples)});
    };
    const std::vector<std::uint8_t> wide(5000);
    CHECK_THROWS_WITH(append(0, {}, {}), Contains("from 1 to 291 tuples"));
    CHECK_THROWS_WITH(append(0, {1, 2}, {frozen_tuple}), Contains("one offset for each"));
    CHECK_THROWS_WITH(append(0, {0}, {frozen_tuple}), Contains("offsets run from 1"));
    CHECK_THROWS_WITH(append(0, {}, {{1, 0, 32, row}}), Contains("header length"));
    CHECK_THROWS_WITH(append(0, {}, {{1, 0, 24, wide}, {1, 0, 24, wide}}), Contains("do not fit"));
    CHECK_THROWS_WITH(append(0x20, {}, {{1, 0x0800, 24, row}}), Contains("needs frozen tuples"));
    CHECK_THROWS_WITH(append(0x20, {2}, {frozen_tuple}), Contains("needs a new page"));
    CHECK_THROWS_WITH(append(0x21, {}, {frozen_tuple}), Contains("contradicts"));
    CHECK_THROWS_WITH(
        NewLog(13).writer.append_multi_insert(xid, {table, 0, 0x20, {}, {frozen_tuple}}),
        Contains("needs PostgreSQL 14"));
}

TEST_CASE("A reader seeks to the first record at or after a position") {
    NewLog log;
    const std::vector<wal::Lsn> written = append_many(log.writer);
    wal::Reader reader(log.directory);
    CHECK(read_positions(reader) == written);
    reader.seek(wal::Lsn{static_cast<std::uint64_t>(written[199]) + 1});
    CHECK(read_positions(reader) == std::vector(written.begin() + 200, written.end()));
    reader.seek(wal::Lsn{});
    CHECK(read_positions(reader) == written);
}

TEST_CASE("A writer goes on from the end of a log, and shows nothing before sync") {
    NewLog log;
    std::vector<wal::Lsn> written = append_many(log.writer);
    wal::Writer::open(log.directory).append_commit(xid);
    wal::Writer second = wal::Writer::open(log.directory);
    written.push_back(second.append_commit(xid));
    second.sync();
    wal::Reader reader(log.directory);
    CHECK(read_positions(reader) == written);
}

TEST_CASE("Damage is an error that names the segment, for readers and for writers") {
    NewLog log;
    append_many(log.writer);
    const std::string segment = "000000010000000000000002";
    log.fs->open(walkit::join_path(log.directory, segment), walkit::OpenMode::update)
        ->write(20000, row);
    wal::Reader reader(log.directory);
    CHECK_THROWS_WITH(read_positions(reader), Contains(segment));
    CHECK_THROWS_AS(reader.next(), wal::Error);
    CHECK_THROWS_WITH(wal::Writer::open(log.directory), Contains(segment));
}

TEST_CASE("Bad arguments throw the public error") {
    NewLog log;
    append_many(log.writer);
    CHECK_THROWS_AS(wal::Reader(log.directory + "/missing"), wal::Error);
    CHECK_THROWS_AS(wal::parse_lsn("16"), wal::Error);
    CHECK(wal::parse_lsn("16/b374d848") == wal::Lsn{0x16B374D848});
    CHECK_THROWS_WITH(wal::Writer::create(log.directory, {18}), Contains("not empty"));
    CHECK_THROWS_WITH(wal::Writer::create(log.directory, {12}), Contains("13 to 18"));
    CHECK_THROWS_WITH(wal::Writer::create(log.directory, {18, 1, 1000}), Contains("power of two"));
    CHECK_THROWS_AS(log.writer.append(22, 0, xid, {}, row), wal::Error);
    const std::array<wal::Block, 2> out_of_order{{{1, table}, {0, table}}};
    CHECK_THROWS_AS(log.writer.append(128, 0, xid, out_of_order, row), wal::Error);
    const std::array<wal::Block, 1> no_such_fork{{{0, table, wal::Fork{9}}}};
    CHECK_THROWS_AS(log.writer.append(128, 0, xid, no_such_fork, row), wal::Error);
}

}  // namespace
