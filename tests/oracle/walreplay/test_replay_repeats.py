"""Work that a second run does again, on top of its own later results.

docs/architecture.md lists these steps. Here each lies between a checkpoint's redo pointer and its
record, so that the checkpoint does not put it behind a run.
"""

import fcntl
import os
import re
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from harness import (Server, assert_same_logged_files, copy_tree, give_to_server, make_directory,
                     parse_lsn, record_workload)
from harness.faults import run_faulty
from harness.workload import tablespace_of

pytestmark = pytest.mark.one_release

REPEATED_STEPS = """
    COMMIT PREPARED 'early';
    VACUUM cut; INSERT INTO cut SELECT generate_series(1, 3000);
    DROP TABLE doomed; VACUUM FULL pg_class; CREATE UNLOGGED TABLE fleeting (n int PRIMARY KEY);
    BEGIN; SELECT FROM busy WHERE n < 5 FOR KEY SHARE; PREPARE TRANSACTION 'late';
    SELECT FROM busy WHERE n < 5 FOR SHARE;
    SELECT pg_replication_origin_create('afar'), pg_replication_origin_advance('afar', '7/70');
    CREATE TABLESPACE brief LOCATION :'place'; DROP TABLESPACE brief;
    CREATE TABLESPACE attic LOCATION :'place'"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def backup_calls(release, fast):
    if release.major >= 15:
        return f"pg_backup_start('x', {fast})", "pg_backup_stop(false)"
    return f"pg_start_backup('x', {fast}, false)", "pg_stop_backup(false, false)"


@contextmanager
def slow_checkpoint(server):
    """One that is spread over a day, until the next urgent one hurries it."""
    server.sql("INSERT INTO busy SELECT generate_series(1000, 9000)")
    begun = server.log.count("checkpoint starting")
    with ThreadPoolExecutor() as pool:
        request = pool.submit(server.sql, f"SELECT {backup_calls(server.release, False)[0]}")
        wait_until(lambda: server.log.count("checkpoint starting") > begun)
        try:
            yield
        finally:
            server.sql("CHECKPOINT")
        request.result()


def copy_under_checkpoint(server, database, statement):
    """A lease on one of the database's files holds the copy up until a checkpoint has begun."""
    oid = server.sql(f"SELECT oid FROM pg_database WHERE datname = '{database}'")
    path = server.data / "base" / oid / "held"
    path.touch()
    with ThreadPoolExecutor() as pool, give_to_server(path).open("r+b") as held:
        fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        copy = pool.submit(server.sql, statement)
        wait_until(lambda: copy.done() or fcntl.fcntl(held, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
        with slow_checkpoint(server):
            held.close()
            copy.result()


def overlap_everything(server, place):
    server.sql("""CREATE TABLE busy (n int); CREATE TABLE doomed AS SELECT 1 n;
                  INSERT INTO busy SELECT generate_series(1, 100);
                  CREATE TABLE cut AS SELECT generate_series(1, 3000) n;
                  DELETE FROM cut WHERE n > 100;
                  BEGIN; CREATE TABLE pending (); PREPARE TRANSACTION 'early'""")
    with slow_checkpoint(server):
        server.sql(REPEATED_STEPS, variables={"place": place})
    strategy = " STRATEGY file_copy" if server.release.major >= 15 else ""
    copy_under_checkpoint(server, "shop", f"CREATE DATABASE twin TEMPLATE shop{strategy}")
    server.sql("INSERT INTO t VALUES (2); CREATE TABLE later (n int)", database="shop")
    copy_under_checkpoint(server, "shop", "ALTER DATABASE shop SET TABLESPACE attic")
    server.sql("INSERT INTO t VALUES (3)", database="shop")


def cluster_with_shop(release, clusters, data):
    with Server(release, clusters.create(data, settings={"wal_level": "logical"})) as server:
        server.sql("CREATE DATABASE shop")
        server.sql("CREATE TABLE t AS SELECT 1 n", database="shop")
    return data


@pytest.fixture(scope="module")
def overlapped(release, clusters, release_scratch):
    cluster = cluster_with_shop(release, clusters, release_scratch / "overlapped-new")
    with Server(release, cluster) as server:
        # For its sake a rewrite of a catalog is logged.
        server.sql("SELECT pg_create_logical_replication_slot('kept', 'pgoutput')")
    return record_workload(release, cluster, release_scratch / "overlapped", overlap_everything)


def records_of(workload, *options):
    text = workload.release.waldump("-p", workload.wal, "-s", workload.start_lsn,
                                    "-e", workload.end_lsn, *options).stdout
    return re.findall(r"lsn: (\S+), prev \S+, desc: (.*)", text)


def checkpoints_of(workload):
    """The record and the redo pointer of each online checkpoint."""
    return [(lsn, re.search(r"redo (\S+);", text)[1])
            for lsn, text in records_of(workload, "-r", "XLOG") if "CHECKPOINT_ONLINE" in text]


def assert_right(workload, data):
    # Free space is no reference after a second run: see docs/limits.md.
    assert_same_logged_files(workload.recovered, data, checksums=True)
    assert os.listdir(data / "pg_tblspc") == os.listdir(workload.recovered / "pg_tblspc")


def test_checkpoints_do_overlap_the_steps(overlapped):
    spans = [(parse_lsn(redo), parse_lsn(lsn)) for lsn, redo in checkpoints_of(overlapped)]
    inside = [text for lsn, text in records_of(overlapped)
              if any(redo <= parse_lsn(lsn) < record for redo, record in spans)]
    assert sum("copy dir" in text for text in inside) == 2
    for step in "TRUNCATE", "COMMIT_PREPARED", "PREPARE", "CREATE_ID", "REWRITE", "UPDATE database":
        assert any(text.startswith(step) for text in inside), step


def test_a_kill_before_each_move_of_the_checkpoint_loses_nothing(overlapped, tools, scratch):
    data = overlapped.copy_base(scratch / "data")
    arguments = [word for word in overlapped.replay_arguments(data) if word != "--no-sync"]
    steps = run_faulty(tools, "walreplay", *arguments, "-j", 1).steps
    # A restartpoint follows a sync. A write that only raises minRecoveryPoint does not.
    moves = [at for at, step in enumerate(steps, 1) if step == f"write {data}/global/pg_control"
             and at > 1 and steps[at - 2].startswith("sync") and "pg_control" not in steps[at - 2]]
    assert len(moves) >= 3
    for step in moves[-3:]:
        for directory in data, tablespace_of(data):
            shutil.rmtree(directory)
        overlapped.replay_arguments(overlapped.copy_base(data))
        assert not run_faulty(tools, "walreplay", *arguments, "-j", 1, fault="kill",
                              step=step).succeeded
        tools.walreplay(*arguments, "-N")
        assert_right(overlapped, data)


def test_a_run_from_each_checkpoint_loses_nothing(overlapped, tools, scratch):
    data = overlapped.copy_base(scratch / "data")
    for lsn, _ in checkpoints_of(overlapped):
        tools.walreplay(*overlapped.replay_arguments(data), "--target-lsn", lsn)
    tools.walreplay(*overlapped.replay_arguments(data))
    assert_right(overlapped, data)


def test_a_database_that_moved_during_a_backup_is_kept_or_named(release, clusters, tools, scratch):
    primary = cluster_with_shop(release, clusters, scratch / "primary")
    place, backup = make_directory(scratch / "place"), scratch / "backup"
    start, stop = backup_calls(release, True)
    with Server(release, primary) as server:
        label = server.sql(f"""
            CREATE TABLESPACE attic LOCATION '{place}';
            SELECT FROM {start} \\g /dev/null
            ALTER DATABASE shop SET TABLESPACE attic;
            \\! cp -a {primary} {backup}
            SELECT labelfile FROM {stop}""")
    (backup / "postmaster.pid").unlink()
    (backup / "backup_label").write_text(label)
    give_to_server(backup)

    def restore(name):
        own = copy_tree(place, scratch / f"{name}-place")
        return own, ["-D", copy_tree(backup, scratch / name), "-p", primary / "pg_wal",
                     "-T", f"{place}={own}", "--promote", "-N"]

    assert tools.walreplay(*restore("kept")[1]).stderr == ""
    with Server(release, scratch / "kept") as server:
        assert server.sql("SELECT * FROM t", database="shop") == "1"

    # As if the tablespace had been copied before the move, and the rest after it.
    own, arguments = restore("lost")
    moved, = own.glob("PG_*/*")
    shutil.rmtree(moved)
    assert f"database {moved.name} is lost" in tools.walreplay(*arguments).stderr
