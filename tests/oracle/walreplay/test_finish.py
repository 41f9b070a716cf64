"""walreplay --finish, beside the server's own crash recovery."""

import json
import re
import shutil

import pytest

from harness import (Server, assert_same_logged_files, copy_tree, format_lsn, give_to_server,
                     parse_lsn)
from harness.compare import PAGE_SIZE, snapshot
from harness.faults import AFTER_THE_END, run_faulty
from harness.lsn import segment_name

SEGMENT = 1 << 20
WORK = """
    CREATE TABLE t (n int PRIMARY KEY); CREATE UNLOGGED TABLE u AS SELECT 1 n;
    CREATE TABLE doomed AS SELECT 1 n; CHECKPOINT;
    INSERT INTO t SELECT generate_series(1, 5000); DELETE FROM t WHERE n > 4000; VACUUM t;
    DROP TABLE doomed;
    BEGIN; SELECT FROM t WHERE n < 5 FOR KEY SHARE; SAVEPOINT s; INSERT INTO t VALUES (-1);
    PREPARE TRANSACTION 'open';
    SELECT FROM t WHERE n < 5 FOR SHARE; INSERT INTO t VALUES (0)"""
CONTENT = """SELECT count(*), (SELECT count(*) FROM u), (SELECT count(*) FROM pg_prepared_xacts)
               FROM t"""


def crash(release, data, *, torn=False):
    with Server(release, data) as server:
        server.sql(WORK)
        if torn:
            last = server.sql("SELECT pg_logical_emit_message(true, 'p', repeat('x', 2500000))")
        server.crash()
    if torn:
        # As if the crash had come once the record's other segments were written, and sent.
        for segment in (data / "pg_wal").glob("0*"):
            if segment.name >= segment_name(parse_lsn(last), SEGMENT):
                segment.unlink()


def records_from(release, data, start):
    """The place and the type of each record, up to the first shutdown checkpoint."""
    text = release.waldump("-p", data / "pg_wal", "-s", start, status=None).stdout
    records = re.findall(r"lsn: (\S+), prev (\S+), desc: (\w+)", text)
    return records[:[kind for *_, kind in records].index("CHECKPOINT_SHUTDOWN") + 1]


@pytest.mark.parametrize("torn", [False, True], ids=["whole", "torn"])
def test_files_equal_the_servers_and_a_standby_streams_on(release, clusters, tools, scratch, torn):
    ours = clusters.create(scratch / "ours", checksums=torn,
                           settings={"track_commit_timestamp": "on"})
    with Server(release, ours):
        pass
    standby = copy_tree(ours, scratch / "standby")
    crash(release, ours, torn=torn)
    start = release.controldata(ours)["Latest checkpoint location"]
    for segment in (ours / "pg_wal").glob("0*"):
        shutil.copy(segment, standby / "pg_wal")
    theirs = copy_tree(ours, scratch / "theirs")
    with Server(release, theirs):
        pass

    before = snapshot(ours)
    tools.walreplay("-D", ours, "--finish", "-n")
    assert snapshot(ours) == before
    command = ["-D", ours, "--finish", "--json", "-N"]
    summary = json.loads(tools.walreplay(*command).stdout)
    assert summary["finished"] and summary["promoted_to_timeline"] is None
    assert_same_logged_files(theirs, ours, checksums=torn)
    written = records_from(release, ours, start)
    assert written == records_from(release, theirs, start)
    assert (written[-2][2] == "OVERWRITE_CONTRECORD") == torn
    expected, found = release.controldata(theirs), release.controldata(ours)
    # The server has made one more checkpoint, on stopping.
    assert [label for label in expected if found[label] != expected[label]
            and not re.search(r"checkpoint location|REDO|modified|^Time of", label)] == []

    before = snapshot(ours)
    assert json.loads(tools.walreplay(*command).stdout)["outcome"] == "already_there"
    assert snapshot(ours) == before

    (standby / "standby.signal").touch()
    with Server(release, ours) as primary:
        assert "database system was shut down at" in primary.log and "redo" not in primary.log
        assert primary.sql(CONTENT) == "4001|0|1"
        primary.sql("COMMIT PREPARED 'open'; INSERT INTO t VALUES (-2)")
        source = {"primary_conninfo": f"host={primary.socket} user=postgres",
                  "wal_retrieve_retry_interval": "50ms"}
        with Server(release, give_to_server(standby), source) as follower:
            primary.wait_for("SELECT bool_or(replay_lsn >= pg_current_wal_flush_lsn())"
                             " FROM pg_stat_replication")
            assert follower.sql("SELECT count(*) FROM t") == "4003"
        assert ("skipped missing contrecord" in follower.log) == torn


@pytest.mark.one_release
def test_a_fault_at_any_of_its_last_steps_is_made_good(release, clusters, tools, scratch):
    crashed = clusters.create(scratch / "crashed", checksums=True,
                              settings={"wal_level": "minimal", "max_wal_senders": 0})
    crash(release, crashed, torn=True)
    reference = copy_tree(crashed, scratch / "reference")
    with Server(release, reference):
        pass
    clean = copy_tree(crashed, scratch / "clean")
    steps = run_faulty(tools, "walreplay", "-D", clean, "--finish", "-j", 1).steps
    first = next(at for at, step in enumerate(steps, 1) if "xlogtemp" in step)
    for step in [*range(first + 2, len(steps)), AFTER_THE_END]:
        data = copy_tree(crashed, scratch / "data")
        fault = "power" if step % 2 == 0 else "kill"
        faulty = run_faulty(tools, "walreplay", "-D", data, "--finish", "-j", 1, fault=fault,
                            step=step, seed=step)
        assert faulty.succeeded == (step == AFTER_THE_END)
        if not faulty.succeeded:
            tools.walreplay("-D", data, "--finish", "-N")
        assert_same_logged_files(reference, data, checksums=True)
        assert release.controldata(data)["Database cluster state"] == "shut down"
        if step % 4 == 0:
            with Server(release, data) as server:
                assert "redo" not in server.log and server.sql(CONTENT) == "4001|0|1"
        shutil.rmtree(data)


@pytest.mark.one_release
def test_it_neither_forks_a_timeline_nor_overwrites_wal(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    crash(release, data)
    text = release.waldump("-p", data / "pg_wal", "-s",
                           release.controldata(data)["Latest checkpoint location"], status=1).stdout
    starts = [parse_lsn(lsn) for lsn in re.findall(r"lsn: (\S+), prev", text)]
    archive = copy_tree(data / "pg_wal", scratch / "archive")

    def refusal(*options, status=2):
        before = snapshot(data)
        message = tools.walreplay("-D", data, "--finish", *options, status=status).stderr
        assert snapshot(data) == before
        return message

    def flip_crc(lsn):
        # The CRC is 20 bytes in, perhaps beyond the next page's header.
        lsn += 20 + (24 if lsn % PAGE_SIZE + 20 >= PAGE_SIZE else 0)
        with (data / "pg_wal" / segment_name(lsn, SEGMENT)).open("r+b") as file:
            file.seek(lsn % SEGMENT)
            byte = file.read(1)[0]
            file.seek(lsn % SEGMENT)
            file.write(bytes([byte ^ 1]))

    assert "use --promote" in refusal("-p", archive)
    assert "cannot be used together" in refusal("--promote")
    (data / "standby.signal").touch()
    assert "has a signal file" in refusal()
    (data / "standby.signal").unlink()
    flip_crc(starts[-9])
    assert "would be overwritten" in refusal("--target-lsn", format_lsn(starts[-10]))
    flip_crc(starts[-9])

    # A last record that is bad may be torn or rotten, so the user must give it up.
    flip_crc(starts[-1])
    with Server(release, copy_tree(data, scratch / "theirs")) as server:
        expected = server.sql(CONTENT)
    message = tools.walreplay("-D", data, "--finish", "-N", status=1).stderr
    assert f"The last good record is at {format_lsn(starts[-2])}" in message
    tools.walreplay("-D", data, "--finish", "--target-lsn", format_lsn(starts[-2]), "-N")
    with Server(release, data) as server:
        assert "redo" not in server.log and server.sql(CONTENT) == expected
