// The edges that real servers seldom reach. What they do write is covered by the oracle tests.
#include <atomic>
#include <random>
#include <thread>

#include "heapfile/base/error.h"
#include "heapfile/cluster/directory_lock.h"
#include "heapfile/cluster/replication_origins.h"
#include "heapfile/cluster/status/two_phase.h"
#include "heapfile/io/files.h"
#include "libwal/redo/relation_files.h"
#include "libwal/rmgr/registry.h"
#include "libwal/rmgr/transaction/transaction_records.h"
#include "tests/unit/scratch_folder.h"

namespace walkit {
namespace {

class EmptyCluster {
public:
    EmptyCluster() {
        for (const char* folder : {"global", "pg_xact", "pg_twophase", "pg_logical", "pg_tblspc"}) {
            fs->make_directory(join_path(root, folder));
        }
        write_control_file(*fs, root, ControlFile::fresh(PgVersion::v17, 42, 1 << 20));
    }

    DataDirectory open() { return {*fs, root}; }
    void put(std::string_view name, std::string_view content) {
        write_file(*fs, join_path(root, name), as_bytes(content));
    }
    std::string names_in(std::string_view folder) {
        std::string names;
        for (const DirectoryEntry& entry : fs->list(join_path(root, folder))) {
            names += entry.name + " ";
        }
        return names;
    }

    ScratchFolder scratch;
    FileSystem* fs = scratch.fs.get();
    std::string root = scratch.directory;
};

/// Whether the action throws an Error whose message holds `words`.
template <class Action>
bool refuses(std::string_view words, Action action) {
    try {
        action();
    } catch (const Error& error) {
        UNSCOPED_INFO(error.what());
        return std::string_view(error.what()).find(words) != std::string_view::npos;
    }
    return false;
}

TEST_CASE("pg_control keeps the bytes that walkit does not know, and any damage is noticed") {
    constexpr std::size_t nonce_at = 270;
    for (const Release& release : releases) {
        ControlFile control = ControlFile::fresh(release.version, 42, 1 << 24);
        control.stored[nonce_at] = 0xAB;
        const ByteVector file = control.encode();
        CHECK(ControlFile::decode(file).encode() == file);
        CHECK(file[nonce_at] == 0xAB);
        for (std::size_t at = 0; at < 292; ++at) {
            ByteVector damaged = file;
            damaged[at] ^= 0x10;
            CHECK_THROWS_AS(ControlFile::decode(damaged), DataError);
        }
        CHECK(refuses("100 bytes", [&] { ControlFile::decode(Bytes(file).first(100)); }));

        store(&control.stored[216], std::uint32_t{16384});
        CHECK(refuses("block size of 16384", [&] { ControlFile::decode(control.encode()); }));
    }
}

TEST_CASE("Only the names that the server gives to relation files are taken for such") {
    CHECK(parse_relation_file_name("16384_vm.2") ==
          RelationFileName{Oid{16384}, Fork::visibility, 2});
    for (const char* name : {"1", "4294967295", "7_fsm", "7_init", "7.32767"}) {
        CHECK(to_string(parse_relation_file_name(name).value_or(RelationFileName{})) == name);
    }
    for (const char* name : {"", "0", "07", "t3_16384", "7_main", "7_VM", "7.0", "7.", "7.32768",
                             "7.1_vm", "7.tmp", "4294967296", "-7", "PG_VERSION"}) {
        CAPTURE(name);
        CHECK_FALSE(parse_relation_file_name(name));
    }
}

TEST_CASE_METHOD(EmptyCluster, "Statuses survive eviction from the cache, and a flush") {
    std::mt19937 random(1);
    std::map<Xid, TransactionStatus> expected;
    const DataDirectory directory = open();
    TransactionLog log(directory);
    for (int round = 0; round < 3000; ++round) {
        const auto xid = static_cast<Xid>(
            3 + random() % (3 * Slru::cached_pages) * TransactionLog::xids_per_page + random() % 9);
        expected[xid] = static_cast<TransactionStatus>(random() % 3);
        log.set_status(xid, expected[xid]);
    }
    log.pages().flush();
    TransactionLog reread(directory);
    for (const auto& [xid, status] : expected) {
        REQUIRE(reread.status(xid) == status);
    }
}

TEST_CASE_METHOD(EmptyCluster, "A pg_xact file that was cut short is not silently filled up") {
    put("pg_xact/0000", std::string(page_size + 100, '\x55'));
    TransactionLog log(open());
    log.set_status(Xid{100}, TransactionStatus::aborted);
    CHECK(refuses("0000\" is cut short",
                  [&] { log.set_status(Xid{40000}, TransactionStatus::aborted); }));
}

TEST_CASE_METHOD(EmptyCluster, "Truncation removes the old side of the circle, and whole files") {
    for (const char* name : {"0000", "0001", "0002", "0800", "0FFE", "0FFF", "notes"}) {
        put(join_path("pg_xact", name), "");
    }
    TransactionLog log(open());
    log.pages().zero(TransactionLog::page_of(Xid{UINT32_MAX}));
    log.pages().remove_before(Slru::pages_per_file + 5, TransactionLog::xids_per_page);
    log.pages().flush();
    CHECK(names_in("pg_xact") == "0001 0002 0800 notes ");
}

TEST_CASE("Xids keep their epoch across a wraparound") {
    const FullXid last = full_xid(4, Xid{UINT32_MAX});
    CHECK(successor(last) == full_xid(5, Xid::first_normal));
    CHECK(widen(Xid{7}, last) == full_xid(5, Xid{7}));
    CHECK(widen(Xid{UINT32_MAX}, full_xid(5, Xid{7})) == last);
}

TEST_CASE_METHOD(EmptyCluster, "Damaged state files are named, unless replay will remake them") {
    put("pg_twophase/0000000000000100", "half of a file");
    put("pg_logical/replorigin_checkpoint", "12345678");
    const DataDirectory directory = open();
    TransactionLog log(directory);
    CHECK(refuses("0000000000000100: its CRC is wrong",
                  [&] { PreparedTransactions(directory, log, FullXid{0x101}); }));
    CHECK(refuses("replorigin_checkpoint\" is damaged", [&] { ReplicationOrigins{directory}; }));

    PreparedTransactions prepared(directory, log, FullXid{0x100});
    CHECK(prepared.open().empty());
    prepared.flush(Lsn::max);
    CHECK(names_in("pg_twophase").empty());
}

TEST_CASE_METHOD(EmptyCluster, "A location is writable only inside the directory or through -T") {
    const std::vector<std::string> options{"/srv//a\\=b/=/mnt/copy"};
    const DataDirectory directory(*fs, root, TablespaceMappings::parse(*fs, options));
    fs->make_link("/usr", directory.path("exit"));
    CHECK(directory.writable_location("/srv/a=b", "it") == fs->real_path("/mnt/copy"));
    CHECK(directory.writable_location(root + "/new", "it") == fs->real_path(root) + "/new");
    for (const std::string& location : {std::string("/srv/a=b/c"), root + "-sibling",
                                        root + "/new/../../other", root + "/exit/new"}) {
        CHECK(refuses("add -T", [&] { directory.writable_location(location, "it"); }));
    }
    for (const char* option : {"/a", "=/b", "/a=", "/a=/b=/c"}) {
        const std::vector<std::string> wrong{option};
        CHECK(refuses("not OLD=NEW", [&] { TablespaceMappings::parse(*fs, wrong); }));
    }
}

TEST_CASE_METHOD(EmptyCluster, "Of runs that race for a dead run's lock, one holds it at a time") {
    // Process 1 is alive: the mark, not the number, must show that the run is dead.
    put("postmaster.pid", "-1\n.\n0\n0\nwalkit\n");
    std::atomic<int> holders = 0;
    std::atomic<int> wins = 0;
    std::atomic<int> overlaps = 0;
    const auto race = [&] {
        for (int round = 0; round < 200; ++round) {
            try {
                const DirectoryLock lock(*fs, root);
                overlaps += ++holders > 1 || !fs->exists(root + "/postmaster.pid") ? 1 : 0;
                std::this_thread::yield();
                --holders;
                ++wins;
            } catch (const Error& error) {
                overlaps +=
                    std::string_view(error.what()).starts_with("another walkit run") ? 0 : 1;
            }
        }
    };
    std::thread rival(race);
    race();
    rival.join();
    CHECK(overlaps == 0);
    CHECK(wins > 0);
    CHECK_FALSE(fs->exists(root + "/postmaster.pid"));

    put("postmaster.pid", "");
    CHECK(refuses("a server may be starting", [&] { DirectoryLock(*fs, root); }));
}

TEST_CASE("A commit with every optional part has them in the order of the format") {
    const std::array xids{Xid{8}};
    const Locator dropped{Oid{1}, Oid{2}, Oid{3}};
    const TransactionEnd end{.is_prepared = true,
                             .xid = Xid{7},
                             .time = Timestamp{9},
                             .subtransactions = PackedArray<Xid>(bytes_of(xids)),
                             .dropped_relations = PackedArray<Locator>(bytes_of(dropped)),
                             .invalidations = {.database = Oid{5}, .tablespace = Oid{1663}},
                             .gid = "abc",
                             .origin = TransactionOrigin{1, Lsn{10}, Timestamp{11}},
                             .is_forced_sync = true};
    const std::array<std::uint32_t, 17> words{9, 0, 0x800000B7, 5,        1663, 1, 8,  1, 1,
                                              2, 3, 7,          0x636261, 10,   0, 11, 0};
    const TransactionEnd::Encoded encoded = end.encode();
    CHECK(encoded.info == 0xB0);
    CHECK(as_text(encoded.main_data) == as_text(bytes_of(words)));

    const Record record{
        .main_data = encoded.main_data, .info = encoded.info, .version = PgVersion::v17};
    CHECK(TransactionEnd::decode(record).encode().main_data == encoded.main_data);
}

TEST_CASE("Any main data is described and planned, or refused as damage") {
    std::mt19937 random(2);
    std::size_t accepted = 0;
    std::size_t refused = 0;
    for (int round = 0; round < 30000; ++round) {
        // Mostly zeros and small numbers, so that counts and lengths are often plausible.
        ByteVector data(random() % 13 * 4);
        for (Byte& byte : data) {
            byte = static_cast<Byte>(random() % 8 != 0 ? 0 : random() % 2 == 0 ? 1 : random());
        }
        const Record record{.main_data = data,
                            .xid = Xid{700},
                            .rmgr = static_cast<RmgrId>(random() % builtin_rmgr_count),
                            .info = static_cast<std::uint8_t>(random() << 4),
                            .version = releases[random() % releases.size()].version};
        const RecordType* type = RecordTypeIndex::of(record.version).find(record);
        if (type == nullptr) {
            continue;
        }
        try {
            TextBuffer text;
            type->describe(record, text);
            JsonWriter json(text);
            json.begin_object();
            type->write_fields(record, json);
            json.end_object();
            Plan plan;
            type->plan(record, plan);
            ++accepted;
        } catch (const DataError&) {
            ++refused;
        }
    }
    CHECK(accepted > 500);
    CHECK(refused > 500);
}

TEST_CASE_METHOD(EmptyCluster,
                 "A fork changed through drafts keeps its old pages until published") {
    const std::string old_pages(2 * page_size, 'o');
    const std::string path = join_path(root, "global/7_fsm");
    const auto stored = [&] { return std::string(as_text(read_file(*fs, path, 1 << 20))); };
    put("global/7_fsm", old_pages);
    PageBuffer page;
    std::ranges::fill(page.bytes, Byte{'n'});
    ForkFile(*fs, path, false, Access::through_drafts).write(BlockNumber{0}, page.page());
    CHECK(names_in("global") == "7_fsm pg_control ");

    ForkFile fork(*fs, path, false, Access::through_drafts);
    fork.write(BlockNumber{2}, page.page());
    fork.close();
    CHECK(fork.block_count() == 3);
    CHECK(stored() == old_pages);
    fork.publish();
    CHECK(stored() == old_pages + std::string(page_size, 'n'));

    fork.truncate(1);
    CHECK(stored().size() == 3 * page_size);
    remove_fork_drafts(open());
    CHECK(names_in("global") == "7_fsm pg_control ");
}

TEST_CASE("A fork that loses its place among the open ones while in use is closed afterwards") {
    EmptyCluster cluster;
    const DataDirectory directory = cluster.open();
    RelationFiles files(directory);
    const std::size_t open_before = cluster.fs->list("/proc/self/fd").size();
    std::uint32_t number = 16384;
    const auto use_next = [&] { return files.use({Oid{1663}, Oid{5}, Oid{number++}}, Fork::main); };
    for (int round = 0; round < 3; ++round) {
        const RelationFiles::Lease slow = use_next();
        for (int other = 0; other < 64; ++other) {
            use_next()->create();
        }
        slow->create();
    }
    CHECK(cluster.fs->list("/proc/self/fd").size() == open_before + 64);
}

}  // namespace
}  // namespace walkit
