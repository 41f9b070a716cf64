"""Where reading starts and stops: what looks like damage and is none, and the reverse."""

import gzip
import re
import shutil
import signal
import subprocess
import time

import pytest

from harness import Server, copy_tree, format_lsn, give_to_server, make_directory, parse_lsn
from waldump_support import assert_same_text, flip_byte, json_lines, pg_waldump, segments_in

pytestmark = pytest.mark.one_release

SEGMENT_SIZE = 1 << 20


def fill(rows):
    return f"INSERT INTO t SELECT repeat('x', 100) FROM generate_series(1, {rows});"


def record_positions(text):
    return [parse_lsn(lsn) for lsn in re.findall(r"lsn: (\S+),", text)]


@pytest.fixture(scope="session")
def twins(release, clusters, release_scratch):
    """The last two segments of two copies of a cluster that both went on with timeline 1."""
    home = make_directory(release_scratch / "twins")
    first = clusters.create(home / "first")
    with Server(release, first) as server:
        server.sql("CREATE TABLE t (a text); SELECT pg_switch_wal()")
    segments = []
    for data, rows in ((first, 100), (copy_tree(first, home / "second"), 200)):
        with Server(release, data) as server:
            server.sql(fill(rows) + "SELECT pg_switch_wal();" + fill(1000))
        last = release.controldata(data)["Latest checkpoint's REDO WAL file"]
        segments.append([file for file in segments_in(data / "pg_wal") if file.name <= last][-2:])
    return segments


def archive_of(scratch, *files):
    wal = make_directory(scratch / "wal")
    for file in files:
        copy_tree(file, wal / file.name)
    return wal


def test_a_segment_that_continues_other_wal_is_damage(release, twins, tools, scratch):
    wal = archive_of(scratch, twins[0][0], twins[1][1])
    theirs = release.waldump(*segments_in(wal), status=1)
    assert "incorrect prev-link" in theirs.stderr
    ours = tools.waldump("-p", wal, status=1)
    assert_same_text(ours.stdout, theirs.stdout)
    assert "incorrect prev-link" in ours.stderr
    assert "incorrect prev-link" in tools.waldump("-p", wal, "--verify", status=1).stdout


def test_a_start_in_the_unused_rest_of_a_segment_is_no_damage(release, twins, tools, scratch):
    wal = archive_of(scratch, *twins[0])
    text = pg_waldump(release, twins[0][1])
    start = format_lsn(record_positions(text)[0] - SEGMENT_SIZE // 2)
    assert_same_text(tools.waldump("-p", wal, "-s", start).stdout, text)
    assert tools.waldump("-p", wal, "-s", start, "--since=2001-01-01", "-n1").stdout in text

    # With records missing after the start, the same zeros are a gap.
    switched = wal / twins[0][0].name
    switched.write_bytes(switched.read_bytes()[:8192].ljust(SEGMENT_SIZE, b"\0"))
    start = format_lsn(record_positions(text)[0] - SEGMENT_SIZE + 8192)
    assert "damaged" in tools.waldump("-p", wal, "-s", start, status=1).stderr


def test_reading_can_start_where_the_wal_is_said_to_go_on(release, twins, tools, scratch):
    lines = pg_waldump(release, twins[0][1]).splitlines(keepends=True)
    victim, following = record_positions("".join(lines[5:7]))
    wal = archive_of(scratch, twins[0][1])
    flip_byte(wal / twins[0][1].name, victim % SEGMENT_SIZE + 30)
    stopped = tools.waldump("-p", wal, status=1)
    assert f"valid WAL goes on at {format_lsn(following)}" in stopped.stderr
    for skipped in (6, 9):
        start = format_lsn(record_positions(lines[skipped])[0])
        assert_same_text(tools.waldump("-p", wal, "-s", start).stdout, "".join(lines[skipped:]))
    assert "damaged" in tools.waldump("-p", wal, "-s", format_lsn(victim), status=1).stderr
    found = json_lines(tools.waldump("-p", wal, "--verify", "--json", status=1))
    assert [line.get("records") for line in found] == [5, None, len(lines) - 6, len(lines) - 1]


def test_a_promotion_recycles_the_old_timelines_later_segments(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        start = server.sql("SELECT pg_current_wal_insert_lsn()")
        server.sql("CREATE TABLE t (a text)")
        server.client("pg_basebackup", "-D", scratch / "copy", "-X", "none", "-c", "fast", "-N")
        server.sql("SELECT pg_create_restore_point('fork');" + fill(30000))
    copy = scratch / "copy"
    shutil.copytree(data / "pg_wal", copy / "pg_wal", dirs_exist_ok=True)
    (copy / "recovery.signal").touch()
    give_to_server(copy)
    settings = {"restore_command": "false", "recovery_target_name": "fork",
                "recovery_target_action": "promote"}
    for rows in (1, 9000):
        with Server(release, copy, settings) as server:
            server.wait_for("SELECT NOT pg_is_in_recovery()")
            server.sql(fill(rows))
        settings = {}
        control = release.controldata(copy)
        spare = segments_in(copy / "pg_wal")[-1]
        assert spare.name > control["Latest checkpoint's REDO WAL file"]
        assert spare.read_bytes()[4] == 1, "its pages are those of timeline 1"
        text = tools.waldump("-p", copy, "-s", start).stdout
        assert record_positions(text)[-1] == parse_lsn(control["Latest checkpoint location"])
        tools.waldump("-p", copy, "--verify")

    with Server(release, copy) as server:
        server.sql(fill(10))
        server.crash()
    tools.walreplay("-D", copy, "--promote", "-N")
    with Server(release, copy) as server:
        assert server.sql("SELECT count(*) FROM t") == "9011"


def test_follow_waits_for_a_file_that_is_being_archived(release, twins, tools, scratch):
    wal = archive_of(scratch, twins[0][0])
    packed = gzip.compress(twins[0][1].read_bytes())
    arriving = wal / f"{twins[0][1].name}.gz"
    arriving.write_bytes(packed[:len(packed) // 2])
    before, after = (pg_waldump(release, file) for file in twins[0])
    with subprocess.Popen([tools.waldump.path, "-f", "-p", wal], text=True, env={"TZ": "UTC"},
                          stdout=subprocess.PIPE) as follower:
        try:
            assert_same_text(follower.stdout.read(len(before)), before)
            time.sleep(1)  # It looks four times a second.
            arriving.write_bytes(packed)
            assert_same_text(follower.stdout.read(len(after)), after)
        finally:
            follower.send_signal(signal.SIGINT)
    assert follower.returncode == 0


def test_what_a_running_server_adds_is_no_gap(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", segment_mb=16)
    base, copy = (copy_tree(data, scratch / name) for name in ("base", "copy"))
    with Server(release, data) as server:
        start = server.sql("CREATE TABLE t (a int); SELECT pg_current_wal_flush_lsn()")
        loop = """DO $$ BEGIN LOOP INSERT INTO t VALUES (1); COMMIT; PERFORM pg_sleep(0.001);
                  END LOOP; END $$"""
        with subprocess.Popen([release.bin / "psql", "-Xc", loop], env=server.client_env,
                              stderr=subprocess.DEVNULL):
            try:
                server.wait_for("SELECT count(*) > 0 FROM t")
                for _ in range(20):
                    assert tools.waldump("-p", data, "-D", base, "-s", start, "-n1").stderr == ""
                    tools.waldump("-p", data, "--verify")
                    tools.walreplay("-D", copy, "-p", data / "pg_wal", "-N")
            finally:
                server.stop()
    tools.walreplay("-D", copy, "-p", data / "pg_wal", "-N")
    tools.pagediff(data, copy)
