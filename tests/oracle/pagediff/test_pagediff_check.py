"""pagediff --check and --repair, held against pg_visibility, pg_checksums and pg_waldump."""

import re
import struct
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import pytest

from harness import Server, copy_tree, parse_lsn
from harness.faults import FAULTS, AFTER_THE_END, run_faulty
from pagediff_support import (ALL_FROZEN, ALL_VISIBLE, PAGE, flip, flip_map_bits, item_position,
                              overwrite, read_page, report, snapshot)

one_release = pytest.mark.one_release

FROZEN_TABLE = """
    CREATE EXTENSION pg_visibility;
    CREATE TABLE t (id int PRIMARY KEY, filler char(200));
    INSERT INTO t SELECT n, '' FROM generate_series(1, 2000) n;
    VACUUM FREEZE t;
    SELECT pg_relation_filepath('t')"""


def server_findings(server, function):
    tids = server.sql(f"SELECT * FROM {function}('t')")
    return {(int(block), int(item)) for block, item in re.findall(r"\((\d+),(\d+)\)", tids)}


def items(checked, *problems):
    return {(finding["block"], finding["item"]) for finding in checked.findings
            if finding["problem"] in problems}


@dataclass
class StaleMap:
    data: Path
    heap: str
    xid: int
    commit_time: str


@pytest.fixture(scope="session")
def stale(release, clusters, release_scratch):
    """A table whose map was put back to what it was before a DELETE, an UPDATE and a row lock."""
    data = clusters.create(release_scratch / "stale", checksums=True,
                           settings={"track_commit_timestamp": "on"})
    with Server(release, data) as server:
        heap = server.sql(FROZEN_TABLE)
        # An earlier round of clearing and setting, which is not to blame.
        server.sql("DELETE FROM t WHERE id = 101; VACUUM FREEZE t; CHECKPOINT")
        old_map = (data / f"{heap}_vm").read_bytes()
        xid = server.sql("BEGIN; SAVEPOINT s; DELETE FROM t WHERE id % 100 = 0 AND id < 1000;"
                         "SELECT pg_current_xact_id(); COMMIT")
        commit_time = server.sql(f"SELECT pg_xact_commit_timestamp('{xid}') AT TIME ZONE 'UTC'")
        server.sql("""
            DELETE FROM t WHERE id = 201;
            BEGIN; SELECT FROM t WHERE id = 1200 FOR KEY SHARE;
            SAVEPOINT s; UPDATE t SET filler = 'x' WHERE id = 1200; COMMIT;
            SELECT FROM t WHERE id = 1500 FOR UPDATE""")
    (data / f"{heap}_vm").write_bytes(old_map)
    return StaleMap(data, heap, int(xid) + 1, commit_time)


def test_a_stale_map_is_found_as_by_the_server_and_the_delete_is_blamed(stale, release, tools,
                                                                        scratch):
    checked = report(tools, "--check", "-p", stale.data, stale.data)
    assert {line["relation"] for line in checked.relations} == {"postgres.public.t"}
    with Server(release, copy_tree(stale.data, scratch / "data")) as server:
        not_visible = server_findings(server, "pg_check_visible")
        not_frozen = server_findings(server, "pg_check_frozen")
        without_flag = server.sql(
            "SELECT blkno FROM pg_visibility('t') WHERE all_visible AND NOT pd_all_visible")
    assert len(not_visible) == 11
    assert items(checked, "tuple_not_visible") == not_visible
    assert items(checked, "tuple_not_visible", "tuple_not_frozen") == not_frozen
    assert checked.blocks("visible_without_flag") == set(map(int, without_flag.split()))

    segments = sorted((stale.data / "pg_wal").glob("0*"))
    dump = release.waldump("-x", stale.xid, segments[0], segments[-1], status=None).stdout
    deletes = {int(block): parse_lsn(lsn) for lsn, block in re.findall(
        r"lsn: (\S+), prev \S+ desc: DELETE .*? blk (\d+)", dump)}
    assert len(deletes) == 9
    for finding in checked.findings:
        record = finding["record"]
        assert record["role"] == "should_have_cleared"
        if finding["block"] in deletes:
            assert (record["type"], record["xid"]) == ("Heap/DELETE", stale.xid)
            assert parse_lsn(record["lsn"]) == deletes[finding["block"]]
            assert record["outcome"] == "committed"
            assert (datetime.fromisoformat(record["end_time"].removesuffix("Z")) ==
                    datetime.fromisoformat(stale.commit_time))
        else:
            assert record["type"] in ("Heap/LOCK", "Heap/UPDATE", "Heap/HOT_UPDATE")
    text = tools.pagediff("--check", "-p", stale.data, stale.data, status=1).stdout
    assert re.search(r"    should have been cleared by Heap/DELETE at 0/\w+, xid \d+, committed 2",
                     text)


def test_repair_clears_the_wrong_bits_and_no_others(stale, release, tools, scratch):
    data = copy_tree(stale.data, scratch / "data")
    before = snapshot(data)
    found = report(tools, "--check", data)
    # The cap on what is listed is none on what is repaired.
    repaired = report(tools, "--check", "--repair", "-n", 2, data, status=0)
    assert repaired.summary["repaired"] == len(found.findings)
    assert "standby needs the same" in repaired.summary["notes"][-1]
    assert [str(path) for path, content in snapshot(data).items()
            if before.get(path) != content] == [f"{stale.heap}_vm"]
    report(tools, "--check", data, status=0)
    release.run("pg_checksums", "--check", data)
    with Server(release, data) as server:
        assert not server_findings(server, "pg_check_visible")
        assert not server_findings(server, "pg_check_frozen")
        bits = server.sql("SELECT all_visible, all_frozen FROM pg_visibility_map('t')").split()
    cleared = found.blocks("visible_without_flag")
    locked = found.blocks("tuple_not_frozen") - cleared
    assert len(locked) == 1
    assert bits == ["f|f" if block in cleared else "t|f" if block in locked else "t|t"
                    for block in range(len(bits))]


@pytest.fixture(scope="session")
def frozen_original(release, clusters, release_scratch):
    data = clusters.create(release_scratch / "frozen")
    with Server(release, data) as server:
        heap = server.sql(FROZEN_TABLE)
        server.sql("DELETE FROM t WHERE id = 1; BEGIN; DELETE FROM t WHERE id = 40; ROLLBACK;"
                   "BEGIN; SAVEPOINT s; DELETE FROM t WHERE id = 80; PREPARE TRANSACTION 'open'")
    return data, heap


@pytest.fixture
def frozen(frozen_original, scratch):
    """Blocks 0, 1 and 2 have a committed, an aborted and a prepared DELETE. No checksums."""
    original, heap = frozen_original
    data = copy_tree(original, scratch / "data")
    return data, data / heap, data / f"{heap}_vm"


@one_release
def test_each_kind_of_wrong_bit(frozen, release, tools):
    data, heap, visibility_map = frozen
    flip_map_bits(visibility_map, 10, ALL_VISIBLE | ALL_FROZEN)  # The page's flag alone is legal.
    report(tools, "--check", data, status=0)
    for block in range(3):
        flip(heap, block * PAGE + 10, 4)
    flip_map_bits(visibility_map, 11, ALL_VISIBLE)
    flip_map_bits(visibility_map, 300, ALL_VISIBLE)
    checked = report(tools, "--check", data)
    assert [(finding["problem"], finding["heap_block"] or finding["block"])
            for finding in checked.findings] == [
        ("tuple_not_visible", 0), ("tuple_not_visible", 2), ("frozen_without_visible", 11),
        ("bits_beyond_heap", 300)]

    release.run("pg_checksums", "--enable", "--no-sync", data)
    text = tools.pagediff("--repair", data).stdout
    assert "cleared the map bits of 2 blocks and PD_ALL_VISIBLE on 2 pages" in text
    release.run("pg_checksums", "--check", data)
    report(tools, "--check", data, status=0)
    with Server(release, data) as server:
        assert server.sql("SET enable_indexonlyscan = off; SELECT count(*) FROM t") == "1999"
        assert "is running" in tools.pagediff("--repair", data, status=2).stderr


@one_release
def test_each_kind_of_damaged_page(frozen, tools):
    data, heap, _ = frozen
    overwrite(heap, 3 * PAGE + 12, struct.pack("<H", 9000))
    overwrite(heap, 4 * PAGE + 24, struct.pack("<I", 8184 | 1 << 15 | 200 << 17))
    overwrite(heap, 5 * PAGE + 28, read_page(heap, 5)[24:28])
    overwrite(heap, 6 * PAGE + 24, struct.pack("<I", 99 | 2 << 15))
    overwrite(heap, item_position(heap, 7, 1) + 22, b"\xf8")
    overwrite(heap, 8 * PAGE, struct.pack("<I", 1))
    overwrite(heap, 9 * PAGE, bytes(PAGE))
    overwrite(heap, item_position(heap, 0, 1) + 21, b"\x0b")
    checked = report(tools, "--check", "--quick", data)
    expected = ["block 0, item 1: XMAX_INVALID is set, but transaction",
                "block 3: broken page header", "block 4, item 1: cannot lie at byte 8184",
                "block 5, item 2: overlaps item 1", "block 6, item 1: redirects to item 99",
                "block 7, item 1: has an impossible header length", "block 8: the page's LSN, 1/",
                "block 9: the map says all-frozen, but the page lacks PD_ALL_VISIBLE"]
    assert len(checked.messages) == len(expected)
    for message, start in zip(checked.messages, expected):
        assert message.startswith(start)
    before = heap.read_bytes()
    assert report(tools, "--repair", "--quick", data).summary["repaired"] == 1
    assert heap.read_bytes() == before
    heap.with_suffix(".1").write_bytes(bytes(PAGE))
    assert "does not follow a file of 1 GB" in report(tools, "--check", data).messages[0]


@one_release
def test_bad_checksums_are_those_that_pg_checksums_finds(workloads, release, tools, scratch):
    everything = workloads("everything")
    data = everything.copy_primary(scratch / "data")
    files = [path for path in sorted(data.glob("base/*/26*")) if path.stat().st_size >= PAGE][::9]
    for path in files:
        flip(path, path.stat().st_size - 8, 1)
    complaints = release.run("pg_checksums", "--check", data, status=1).stderr
    expected = set(re.findall(r'file ".*?/(base/\d+/\d+)(?:_(\w+))?", block (\d+)', complaints))
    checked = report(tools, "--check", data)
    paths = iter(line["path"] for line in checked.relations for _ in range(line["findings"]))
    assert len(expected) > 5
    assert {(next(paths), finding["fork"].replace("main", ""), str(finding["block"]))
            for finding in checked.findings} == expected


@one_release
def test_a_crashed_cluster_is_said_to_need_recovery(frozen, release, tools):
    data, heap, _ = frozen
    with Server(release, data) as server:
        server.sql("DELETE FROM t WHERE id = 1000")
        server.crash()
    assert "still needs recovery" in report(tools, "--check", data, status=0).summary["notes"][0]
    assert "nothing was repaired" in tools.pagediff("--repair", data, status=2).stderr
    overwrite(heap, 8 * PAGE, struct.pack("<I", 1))
    assert report(tools, "--check", "-p", data, data).blocks("lsn_beyond_wal") == {8}


@one_release
def test_a_repair_cut_short_at_any_step_harms_nothing(frozen, release, tools, scratch):
    data, heap, visibility_map = frozen
    flip(heap, 10, 4)
    for block in (0, 1, 30000):
        flip_map_bits(visibility_map, block, ALL_VISIBLE)
    release.run("pg_checksums", "--enable", "--no-sync", data)
    before = {path: path.read_bytes() for path in (heap, visibility_map)}
    arguments = ("--repair", "--quick", "-R", heap.name, data)
    steps = run_faulty(tools, "pagediff", *arguments).steps
    after = {path: path.read_bytes() for path in before}
    assert all(after[path] != before[path] for path in before)
    for fault in FAULTS:
        for step in [*range(1, len(steps) + 1), AFTER_THE_END]:
            for path, content in before.items():
                path.write_bytes(content)
            run = run_faulty(tools, "pagediff", *arguments, fault=fault, step=step, seed=step)
            done = [path.read_bytes() == after[path] for path in before]
            assert all(path.read_bytes() in (before[path], after[path]) for path in before)
            assert done != [True, False], "the flag went before the bit"
            assert all(done) or not (run.succeeded or step == AFTER_THE_END)
            tools.pagediff("-N", *arguments)
            assert {path: path.read_bytes() for path in before} == after
    release.run("pg_checksums", "--check", data)
