"""Records and states that the shared workloads never reach, judged by the server's recovery."""

import os
import re
import struct

import pytest

from harness import (Server, assert_same_logged_files, copy_tree, give_to_server, parse_lsn,
                     record_workload, recover)
from harness.compare import PAGE_SIZE
from harness.crafting import edit_page, edit_record
from harness.lsn import segment_name
from harness.workloads import SQL_FOLDER
from record_coverage import note_records, record_types_in

MEGABYTE = 1 << 20
BLOCKS_PER_MAP_PAGE = 32672
BLOCKS_PER_FILE = 131072
COUNTERS = ("NextXID", "NextOID", "NextMultiXactId", "NextMultiOffset", "oldestXID",
            "oldestMultiXid", "newestCommitTsXid", "TimeLineID")


def assert_same_counters(release, expected, actual):
    wanted, found = release.controldata(expected), release.controldata(actual)
    for label in ("Latest checkpoint location", *(f"Latest checkpoint's {c}" for c in COUNTERS)):
        assert found[label] == wanted[label], label


@pytest.fixture
def replay(request, release, tools, scratch):
    """Records a script on a cluster, checks walreplay on it, and returns the workload."""

    def record_and_replay(cluster, script):
        workload = record_workload(release, cluster, scratch / "workload",
                                   lambda server, _: script(server))
        data = workload.copy_base(scratch / "data")
        tools.walreplay(*workload.replay_arguments(data), "-j", "4", "--memory", "16MB")
        workload.assert_recovered(data)
        assert_same_counters(release, workload.recovered, data)
        note_records(request.node.originalname, release, record_types_in(release, *span(workload)),
                     may_be_unlisted=True)
        return workload

    return record_and_replay


def span(workload):
    return ["-p", workload.wal, "-s", workload.start_lsn, "-e", workload.end_lsn]


def described(workload, tools, *options):
    """What pg_waldump prints for the workload, which waldump must print too."""
    text = workload.release.waldump(*span(workload), *options).stdout
    assert tools.waldump(*span(workload), *options).stdout.splitlines() == text.splitlines()
    return text


def relation_files(server, *names):
    return [server.data / server.sql(f"SELECT pg_relation_filepath('{name}')") for name in names]


def stored_address(block, offset):
    return struct.pack("<HHH", block >> 16, block & 0xFFFF, offset)


def fill_posting_root(index):
    """Repeats the first downlink until the root is full, which would take five million rows."""
    content, flags, count, size, room = 32, PAGE_SIZE - 2, PAGE_SIZE - 4, 10, 815
    with edit_page(index, 2) as page:
        assert page[flags] == 0x01, "not an inner posting page"
        added = room - struct.unpack_from("<H", page, count)[0]
        downlinks = page[content:content + size] * added + page[content:]
        page[content:content + room * size] = downlinks[:room * size]
        struct.pack_into("<H", page, count, room)
        struct.pack_into("<H", page, 12, content + room * size)


def uncompress_posting_leaf(index, addresses):
    """Gives the leaf the format that PostgreSQL 9.3 wrote and pg_upgrade keeps."""
    with edit_page(index, 2) as page:
        assert page[PAGE_SIZE - 2] == 0x83, "not a compressed posting leaf"
        stored = b"".join(stored_address(*address) for address in addresses)
        page[32:32 + len(stored)] = stored
        struct.pack_into("<HH", page, PAGE_SIZE - 4, len(addresses), 0x03)
        struct.pack_into("<H", page, 12, 24)


def shrink_hash_bitmaps(index):
    """Makes a bitmap page cover 32 overflow pages instead of 32,768."""
    with edit_page(index, 0) as page:
        assert struct.unpack_from("<HH", page, 44) == (4096, 15)
        struct.pack_into("<HH", page, 44, 4, 5)


def test_rare_index_pages(release, clusters, replay, tools, scratch):
    # With no page images, redo builds every byte.
    cluster = clusters.create(scratch / "new", settings={"full_page_writes": "off"})
    with Server(release, cluster) as server:
        server.sql((SQL_FOLDER / "rare_indexes_before.sql").read_text())
        deep, old, chains, killed = relation_files(server, "deep_tags", "old_tags", "chains_key",
                                                   "killed_id")
        rows = server.sql("SELECT ctid FROM old_format ORDER BY ctid")
    fill_posting_root(deep)
    uncompress_posting_leaf(old, [tuple(map(int, re.findall(r"\d+", row))) for row in rows.split()])
    shrink_hash_bitmaps(chains)
    with edit_page(killed, 1) as page:
        page[-2] = 9  # As if it had split during a vacuum. Only 18 forgets that at the next one.

    workload = replay(cluster, lambda server: server.sql(
        (SQL_FOLDER / "rare_indexes.sql").read_text()))

    gin, hashed = described(workload, tools, "-r", "Gin"), described(workload, tools, "-r", "Hash")
    assert "SPLIT isrootsplit: T isdata: T isleaf: F" in gin
    assert re.search(r"INSERT isdata: T isleaf: F children", gin)
    assert re.search(rf"INSERT isdata: T isleaf: T .*/{old.name} blk 2$", gin, re.MULTILINE)
    assert re.search(r"ADD_OVFL_PAGE .*blkref #3", hashed)
    assert "DELETE clear_dead_marking T" in hashed
    assert re.search(r"PAGE_SPLIT .*blkref #0", described(workload, tools, "-r", "Gist"))
    assert re.search(r"INIT_META_PAGE num_tuples [1-9]\d{5}", hashed)


def test_records_that_sql_cannot_make(release, clusters, replay, tools, scratch):
    xlog, heap, commit_ts = 0, 10, 18

    def script(server):
        server.sql("""CREATE TABLE t (id int, pad text);
                      ALTER TABLE t ALTER pad SET STORAGE plain;
                      INSERT INTO t SELECT g, repeat('x', 1000) FROM generate_series(1, 7) g;
                      SELECT pg_switch_wal()""")
        start = server.sql("SELECT pg_current_wal_insert_lsn()")
        xid, end = server.sql("""SELECT FROM pg_logical_emit_message(false, 'a', 'nothing');
                                 SELECT FROM pg_logical_emit_message(false, 'b', 'times!');
                                 UPDATE t SET pad = repeat('y', 1500) WHERE id = 1 RETURNING xmin;
                                 SELECT pg_switch_wal()""").split()
        server.sql("INSERT INTO t VALUES (8)")
        wal = server.data / "pg_wal"
        text = release.waldump("-p", wal, "-s", start, "-e", end).stdout
        first, second, update = (
            edit_record(wal, parse_lsn(lsn), MEGABYTE)
            for lsn in re.findall(r"lsn: (\S+), .*desc: (?:MESSAGE|UPDATE\+INIT)", text))
        with first as record:
            record.rmgr, record.info = xlog, 0x20
        with update as record:
            assert (record.rmgr, record.info) == (heap, 0xA0)
            record.info = 0xC0
        if release.major == 13:
            with second as record:
                record.rmgr, record.info = commit_ts, 0x20
                # A time, an origin, and five transactions, after the header of the main data.
                record.body[2:] = struct.pack("<qHxx5I", 7 * 10**14, 3,
                                              *range(int(xid) + 1, int(xid) + 6))

    cluster = clusters.create(scratch / "new", settings={"track_commit_timestamp": "on"})
    text = described(replay(cluster, script), tools)
    assert "desc: NOOP" in text and "desc: HOT_UPDATE+INIT" in text
    assert ("desc: SETTS" in text) == (release.major == 13)


def cross_block_boundary(release, clusters, replay, scratch, boundary):
    """Works on both sides of a block number, in a table that is a hole up to there."""
    cluster = clusters.create(scratch / "new")
    with Server(release, cluster) as server:
        server.sql("CREATE TABLE wide (id int, pad text); CREATE TABLE cut (LIKE wide);"
                   "INSERT INTO cut SELECT 0, repeat('x', 1000) FROM generate_series(1, 20)")
        files = relation_files(server, "wide", "cut")
    for file in files:
        os.truncate(file, (boundary - 3) * PAGE_SIZE)
    workload = replay(cluster, lambda server: server.sql(
        (SQL_FOLDER / "block_boundary.sql").read_text()))
    return [workload.recovered / file.relative_to(cluster) for file in files]


def test_a_visibility_map_of_several_pages(release, clusters, replay, scratch):
    wide, cut = cross_block_boundary(release, clusters, replay, scratch, BLOCKS_PER_MAP_PAGE)
    assert wide.with_name(wide.name + "_vm").stat().st_size == 2 * PAGE_SIZE
    assert cut.with_name(cut.name + "_vm").stat().st_size == PAGE_SIZE


@pytest.mark.one_release
def test_a_relation_over_a_gigabyte(release, clusters, replay, scratch):
    wide, cut = cross_block_boundary(release, clusters, replay, scratch, BLOCKS_PER_FILE)
    assert wide.stat().st_size == BLOCKS_PER_FILE * PAGE_SIZE
    assert wide.with_suffix(".1").stat().st_size > 0
    assert cut.with_suffix(".1").stat().st_size == 0


def test_every_counter_wraps_around(release, clusters, replay, scratch):
    """Xids, multixacts, their members, and the low half of the LSN, in 64 MB segments."""
    cluster = clusters.create(scratch / "new")
    with Server(release, cluster) as server:
        server.sql("VACUUM FREEZE")
    last = 1 << 32
    release.run("pg_resetwal", "--wal-segsize=64", "-l", "00000001000000000000003F", "-e", 6,
                "-x", last - 40, "-u", last - 1000, "-m", f"{last - 20},{last - 20}",
                "-O", last - 50, cluster)
    for name in ("pg_xact/0FFF", "pg_multixact/offsets/FFFF", "pg_multixact/members/14078"):
        (cluster / name).write_bytes(bytes(32 * PAGE_SIZE))
        give_to_server(cluster / name)
    with (cluster / "postgresql.conf").open("a") as conf:
        conf.write("track_commit_timestamp = on\nmin_wal_size = 128MB\n")

    workload = replay(cluster, lambda server: server.sql(
        (SQL_FOLDER / "wraparound.sql").read_text()))

    control = release.controldata(workload.recovered)
    assert control["Latest checkpoint's NextXID"].startswith("7:")
    assert int(control["Latest checkpoint's NextMultiXactId"]) < 1000
    assert int(control["Latest checkpoint's NextMultiOffset"]) < 1000
    assert workload.start_lsn.startswith("0/") and workload.end_lsn.startswith("1/")


def test_a_torn_record_and_a_promotion(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    with Server(release, primary) as server:
        server.sql("CREATE TABLE t (n int PRIMARY KEY)")
    start = release.controldata(primary)["Latest checkpoint location"]
    ours, theirs, early = (copy_tree(primary, scratch / name) for name in ("a", "b", "c"))
    wal = primary / "pg_wal"

    # With another setting, the start logs a PARAMETER_CHANGE.
    with Server(release, primary, {"wal_log_hints": "off", "max_connections": 19}) as server:
        server.sql("INSERT INTO t SELECT generate_series(1, 500); SELECT pg_switch_wal()")
        torn_end = server.sql(
            f"SELECT pg_logical_emit_message(true, 'torn', repeat('x', {MEGABYTE + 9000}))")
        server.crash()
    (wal / segment_name(parse_lsn(torn_end), MEGABYTE)).unlink()
    with Server(release, primary) as server:
        server.sql("INSERT INTO t SELECT generate_series(501, 900)")
    (primary / "standby.signal").touch()
    with Server(release, primary) as server:
        server.sql("SELECT pg_promote(); DELETE FROM t WHERE n % 3 = 0; VACUUM t")
    end = release.controldata(primary)["Latest checkpoint location"]

    recover(release, theirs, wal, {"recovery_target_lsn": end})
    tools.walreplay("-D", ours, "-p", wal, "--no-sync")
    assert_same_logged_files(theirs, ours, checksums=False)
    assert_same_counters(release, theirs, ours)

    switch = (wal / "00000002.history").read_text().split()[1]
    types = (record_types_in(release, "-p", wal, "-s", start, "-e", switch)
             | record_types_in(release, "-p", wal, "-t", 2, "-s", switch, "-e", end))
    assert {"XLOG/OVERWRITE_CONTRECORD", "XLOG/END_OF_RECOVERY", "XLOG/PARAMETER_CHANGE"} <= types
    note_records("test_a_torn_record_and_a_promotion", release, types)

    # What the promotion left in the rest of its segment, not always zeros, is where the WAL ends
    # if the last page never reached the disk.
    segment = wal / segment_name(parse_lsn(end), MEGABYTE, timeline=2)
    content, kept = segment.read_bytes(), parse_lsn(end) % MEGABYTE // PAGE_SIZE
    segment.write_bytes(content[:kept * PAGE_SIZE]
                        + content[-PAGE_SIZE:] * (MEGABYTE // PAGE_SIZE - kept))
    tools.walreplay("-D", early, "-p", wal, "--no-sync")


def test_a_crash_at_wal_level_minimal(release, clusters, tools, scratch):
    """A GiST index that is not logged yet still needs rising LSNs, and logs records to get them."""
    ours = clusters.create(scratch / "ours",
                           settings={"wal_level": "minimal", "max_wal_senders": 0})
    with Server(release, ours) as server:
        start = server.sql("CHECKPOINT; SELECT pg_current_wal_insert_lsn()")
        end = server.sql("""
            BEGIN;
            CREATE TABLE t (p point);
            CREATE INDEX ON t USING gist (p);
            INSERT INTO t SELECT point(g % 50, g / 50) FROM generate_series(1, 900) g;
            COMMIT;
            INSERT INTO t SELECT point(g, g) FROM generate_series(1, 300) g;
            SELECT pg_current_wal_flush_lsn()""")
        server.crash()
    arguments = ["-p", ours / "pg_wal", "-s", start, "-e", end]
    types = record_types_in(release, *arguments)
    assert "Gist/ASSIGN_LSN" in types
    assert tools.waldump(*arguments).stdout == release.waldump(*arguments).stdout
    theirs = copy_tree(ours, scratch / "theirs")

    with Server(release, theirs):
        pass
    tools.walreplay("-D", ours, "--no-sync")
    assert_same_logged_files(theirs, ours, checksums=False)
    note_records("test_a_crash_at_wal_level_minimal", release, types)


def test_rewrite_mappings_stay_for_a_logical_slot(release, clusters, replay, scratch):
    cluster = clusters.create(scratch / "new", settings={"wal_level": "logical"})
    with Server(release, cluster) as server:
        server.sql("SELECT pg_create_logical_replication_slot('reader', 'pgoutput')")
    workload = replay(cluster, lambda server: server.sql(
        "CREATE TABLE t (n int); ALTER TABLE t RENAME TO u; VACUUM FULL pg_class"))
    assert list((workload.recovered / "pg_logical" / "mappings").iterdir())
