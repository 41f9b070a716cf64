// The public API, through the shared library. tests/oracle/test_api.py holds it to real servers.
#include <wal/wal.h>

#include <array>
#include <cstdlib>

#include "heapfile/io/files.h"
#include "libwal/load/target/scratch_cluster.h"
#include "tests/unit/scratch_folder.h"

namespace {

using Catch::Matchers::Contains;

constexpr wal::Relation table{1663, 5, 16384};
constexpr wal::Xid xid{750};
constexpr std::array<std::uint8_t, 5> row{0, 42, 0, 0, 0};
constexpr wal::Tuple frozen_tuple{1, 0x0B00, 24, row};

struct NewLog : ScratchFolder {
    explicit NewLog(int pg_version = 18)
        : writer(wal::Writer::create(directory, {pg_version, 7, 1 << 20})) {}

    wal::Writer writer;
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
    CHECK_THROWS_AS(record->block(1), wal::UsageError);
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
    CHECK_THROWS_AS(reader.next(), wal::DamageError);
    CHECK_THROWS_AS(reader.follow(std::chrono::milliseconds(0)), wal::DamageError);
    CHECK_THROWS_WITH(wal::Writer::open(log.directory), Contains(segment));
}

/// Two scratch clusters, the first with a load of two rows behind it.
class LoadedPair : public ScratchFolder {
public:
    LoadedPair() {
        walkit::create_scratch_cluster(*fs, primary, walkit::PgVersion::v18);
        REQUIRE(std::system(("cp -aT " + primary + " " + copy).c_str()) == 0);
        walkit::write_file(*fs, directory + "/rows", walkit::as_bytes("b;a\n'x;^'';1\n-;2\n"));
        wal::Load load(primary, "", "");
        load.columns("b text, a int").csv().header().delimiter(';').quote('\'').escape('^');
        load.null("-").freeze().jobs(2).sync(false).file(directory + "/rows").run();
        CHECK(load.rows() == 2);
    }

    wal::Replay replay() const {
        wal::Replay made(copy);
        made.wal_path(primary + "/pg_wal").sync(false).jobs(2).memory(16 << 20);
        return made;
    }

    /// The first record of a type in the first cluster's log; valid until the next call.
    const wal::Record& find(std::string_view type) {
        reader.emplace(primary + "/pg_wal");
        const wal::Record* record = reader->next();
        while (record != nullptr && record->type() != type) {
            record = reader->next();
        }
        REQUIRE(record != nullptr);
        return *record;
    }

    std::string primary = directory + "/primary";
    std::string copy = directory + "/copy";
    std::optional<wal::Reader> reader;
};

TEST_CASE_METHOD(LoadedPair, "A load takes COPY's options") {
    const wal::MultiInsert insert = find("MULTI_INSERT+INIT").multi_insert().value();
    CHECK(insert.flags == 0x22);
    REQUIRE(insert.tuples.size() == 2);
    CHECK(walkit::as_text(insert.tuples[0].body.subspan(2, 3)) == "x;'");
    CHECK((insert.tuples[1].infomask & 0x0001) != 0);  // It has a null.

    std::array<std::uint8_t, wal::page_size> map_page{};
    REQUIRE(find("VISIBLE").copy_image(0, map_page));
    CHECK(map_page[24] == 0x03);
}

TEST_CASE_METHOD(LoadedPair, "A replay stops at each kind of target") {
    const wal::Lsn commit = find("COMMIT").lsn();
    const wal::Lsn before_commit = find("COMMIT").previous_lsn();
    const wal::Xid loader = find("COMMIT").xid();
    wal::Replay run = replay();
    SECTION("after a transaction") {
        run.target_xid(loader).run();
        CHECK(run.last_record() == commit);
    }
    SECTION("before a transaction, and then on a new timeline") {
        run.target_xid(loader).exclusive().promote().run();
        CHECK(run.last_record() == before_commit);
        CHECK(fs->exists(copy + "/pg_wal/00000002.history"));
    }
    SECTION("at a time") {
        const auto now = std::chrono::system_clock::now();
        CHECK_THROWS_AS(run.target_time(now + std::chrono::minutes(1)).run(), wal::Error);
        run.target_time(now - std::chrono::minutes(1)).run();
        CHECK(run.last_record() == before_commit);
    }
    SECTION("never at one that is not there") {
        CHECK_THROWS_WITH(replay().target_name("lunch").run(), Contains("lunch"));
        CHECK_THROWS_WITH(replay().target_timeline(7).run(), Contains("timeline 7"));
        CHECK_THROWS_WITH(replay().exclusive().run(), Contains("exclusive target"));
        CHECK_THROWS_WITH(replay().memory(1).run(), Contains("16 MB"));
    }
}

TEST_CASE_METHOD(LoadedPair, "A load converts text and times, and remarks on likely mistakes") {
    walkit::write_file(*fs, directory + "/rows", walkit::as_bytes("2000-01-01 01:00:01, \xE9\n"));
    std::string warnings;
    wal::Load load(copy, "", "");
    load.columns("t timestamptz, s text").csv().encoding("LATIN1").time_zone("Europe/Berlin");
    load.on_warning([&](std::string_view text) { warnings += text; });
    load.sync(false).file(directory + "/rows").run();
    CHECK_THAT(warnings, Contains("blanks around text"));

    primary = copy;
    const wal::Bytes body = find("MULTI_INSERT+INIT").multi_insert().value().tuples.at(0).body;
    CHECK(walkit::load<std::int64_t>(&body[1]) == 1'000'000);  // Microseconds since 2000, in UTC.
    CHECK(walkit::as_text(body.subspan(10)) == " é");
}

TEST_CASE_METHOD(LoadedPair, "A replay follows a tablespace link only where it is mapped") {
    const std::string live = directory + "/live=1";
    const std::string own = directory + "/own";
    walkit::make_directories(*fs, own + "/PG_18_202506291");
    walkit::make_directories(*fs, copy + "/pg_tblspc");
    fs->make_link(live, copy + "/pg_tblspc/16400");
    CHECK_THROWS_WITH(replay().run(), Contains(live));
    replay().map_tablespace(live, own).run();
    CHECK(fs->read_link(copy + "/pg_tblspc/16400") == own);
}

TEST_CASE_METHOD(LoadedPair, "A record gives its fields as JSON, and one by one") {
    const wal::Record& record = find("MULTI_INSERT+INIT");
    CHECK_THAT(record.fields(), Catch::Matchers::StartsWith("{") && Contains("ALL_FROZEN_SET"));
    CHECK(record.field("flags").value() == R"(["ALL_FROZEN_SET","LAST_IN_MULTI"])");
    CHECK_FALSE(record.field("absent").has_value());
    CHECK_FALSE(find("COMMIT").field("gid").has_value());
    CHECK(find("CHECKPOINT_SHUTDOWN").field("timeline").value() == "1");
}

TEST_CASE("A reader that follows gets each later record once, across segments") {
    NewLog log;
    const std::vector<wal::Lsn> first = append_many(log.writer);
    wal::Reader reader(wal::Archive().path(log.directory), first.back());
    CHECK(read_positions(reader) == std::vector{first.back()});
    const std::chrono::milliseconds no_time(0);
    CHECK(reader.follow(no_time) == nullptr);

    const std::vector<wal::Lsn> later = append_many(log.writer);
    std::vector<wal::Lsn> followed;
    while (const wal::Record* record = reader.follow(no_time)) {
        followed.push_back(record->lsn());
    }
    CHECK(followed == later);
    CHECK(reader.next() == nullptr);
}

TEST_CASE_METHOD(LoadedPair, "A load that is cancelled leaves no record") {
    wal::Load load(copy, "", "");
    load.columns("b text, a int").csv().header().delimiter(';').quote('\'').escape('^').sync(false);
    load.file(directory + "/rows").on_progress([](const wal::Progress& now) {
        return now.done == 0;
    });
    CHECK_THROWS_AS(load.run(), wal::Cancelled);
    wal::Reader log(copy + "/pg_wal");
    CHECK(read_positions(log).size() == 1);
    load.on_progress({}).run();
    CHECK(load.rows() == 2);
}

TEST_CASE_METHOD(LoadedPair, "Errors tell their kind, and name settings in place of flags") {
    const auto load = [&](const std::string& file) {
        wal::Load(copy, "", "").columns("t timestamptz").sync(false).file(directory + file).run();
    };
    walkit::write_file(*fs, directory + "/times", walkit::as_bytes("2000-01-01 01:00\n"));
    CHECK_THROWS_AS(load("/times"), wal::DamageError);
    CHECK_THROWS_WITH(load("/times"), Contains("with time_zone()") && !Contains(" --"));
    std::error_code code;
    try {
        wal::Writer::create(directory + "/times/log", {18});
    } catch (const wal::IoError& error) {
        code = error.code();
    }
    CHECK(code == std::make_error_code(std::errc::not_a_directory));
    CHECK_THROWS_AS(wal::Reader(wal::Archive(), wal::Lsn{}), wal::UsageError);
    CHECK_THROWS_AS(wal::Reader(wal::Archive().restore_command("cp %f %p"), wal::Lsn{}),
                    wal::UsageError);
}

TEST_CASE("Bad arguments throw the public error") {
    NewLog log;
    append_many(log.writer);
    CHECK_THROWS_AS(wal::Reader(log.directory + "/missing"), wal::Error);
    CHECK_THROWS_AS(wal::parse_lsn("16"), wal::UsageError);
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
