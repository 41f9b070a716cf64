"""What walreplay can tell before it writes: it refuses then, and only when it must."""

import re
import shutil
import struct

import pytest

from harness import (Server, assert_same_logged_files, copy_tree, format_lsn, give_to_server,
                     make_directory, parse_lsn, record_workload, run)
from harness.compare import PAGE_SIZE, snapshot
from harness.crafting import crc32c, edit_record
from harness.incident import archive_everything, archive_settings

pytestmark = pytest.mark.one_release
SEGMENT = 1 << 20


def refusal(tools, data, *options, status):
    """The message of a dry run and of a real one, neither of which changes anything."""
    before = snapshot(data)
    dry, real = (tools.walreplay("-D", data, *options, *mode, status=status).stderr
                 for mode in (["-n"], ["-N"]))
    assert dry == real and snapshot(data) == before
    return real


def backup_calls(release):
    return (("pg_backup_start('x', true)", "pg_backup_stop") if release.major >= 15
            else ("pg_start_backup('x', true, false)", "pg_stop_backup"))


def stop_backup(release):
    return f"SELECT labelfile FROM {backup_calls(release)[1]}(false" + (
        ")" if release.major >= 15 else ", false)")


def test_a_stopped_cluster_keeps_its_unlogged_rows_when_refused(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("CREATE UNLOGGED TABLE u AS SELECT 1 n")
    later = copy_tree(data, scratch / "later")
    with Server(release, later, {"wal_level": "minimal", "max_wal_senders": 0}) as server:
        server.sql("CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(1, 50000)")
    if release.major >= 14:
        assert "wal_level=minimal" in refusal(tools, data, "-p", later / "pg_wal", status=2)

    last = release.controldata(data)["Latest checkpoint's REDO WAL file"]
    for segment in (later / "pg_wal").glob("0*"):
        if segment.name > last:
            shutil.copy(segment, data / "pg_wal")
    assert "valid WAL goes on at" in refusal(tools, data, status=1)
    assert "valid WAL goes on at" in refusal(tools, data, "--promote", status=1)


def test_a_damaged_state_file_stops_it_before_it_writes(incident, tools, scratch):
    data = incident.copy_backup(scratch / "data")
    victim = data / "pg_logical/replorigin_checkpoint"
    victim.write_bytes(victim.read_bytes()[:-1] + b"?!")
    assert victim.name in refusal(tools, data, *incident.arguments(data)[2:], status=1)


def test_only_damage_to_pg_control_is_a_finding(clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    path = data / "global/pg_control"
    sound = path.read_bytes()
    # Release 12 has these two numbers, and its CRC at byte 288.
    for control, catalog, word in (1201, 201909212, "too old"), (9900, 209901011, "too new"):
        fields = sound[:8] + struct.pack("<II", control, catalog) + sound[16:288]
        path.write_bytes(fields + struct.pack("<I", crc32c(fields)) + sound[292:])
        assert word in refusal(tools, data, status=2)
        path.write_bytes(fields + sound[288:])
        assert "pg_control" in refusal(tools, data, status=1)


def test_a_backup_that_lost_its_label_is_told_from_a_crash(release, clusters, tools, scratch):
    archive = make_directory(scratch / "archive")
    primary = clusters.create(scratch / "primary")
    copy, tidy = scratch / "copy", scratch / "tidy"
    with Server(release, primary, archive_settings(archive)) as server:
        server.sql("CREATE TABLE t AS SELECT generate_series(1, 100) n")
        server.client("pg_basebackup", "-D", tidy, "--checkpoint=fast", "--no-sync")
        # The table is copied before its rows go, and pg_control after the next checkpoint.
        label = server.sql(f"""
            SELECT FROM {backup_calls(release)[0]} \\g /dev/null
            \\! cp -a {primary} {copy}
            DELETE FROM t WHERE n > 10; CHECKPOINT; SELECT pg_switch_wal() \\g /dev/null
            \\! cp {primary}/global/pg_control {copy}/global/
            INSERT INTO t VALUES (0); {stop_backup(release)}""")
        server.sql("CREATE TABLE afterwards ()")
        archive_everything(server)
        history = max(archive.glob("*.backup"))
        server.crash()
    (copy / "postmaster.pid").unlink()
    (tidy / "backup_label").unlink()

    assert "has a backup_manifest" in refusal(tools, tidy, "--promote", status=2)
    (tidy / "backup_manifest").unlink()
    assert "BACKUP_END" in refusal(tools, tidy, "--finish", status=2)

    assert history.name in refusal(tools, copy, "-p", archive, "--promote", status=2)
    fetch = ["--restore-command", f"cp {archive}/%f %p 2>/dev/null"]
    assert "BACKUP_END" in refusal(tools, copy, *fetch, "--promote", status=2)
    assert label.splitlines()[0] in history.read_text()
    shutil.copy(history, copy / "backup_label")

    # The primary has the same checkpoint, but wrote the backup's end itself.
    for data in give_to_server(copy), primary:
        tools.walreplay("-D", data, "-p", archive, "--promote", "-N")
        with Server(release, data) as server:
            assert server.sql("SELECT count(*) FROM t") == "11"


def test_a_tablespace_made_during_a_backup_comes_from_the_wal(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    place, backup = make_directory(scratch / "place"), scratch / "backup"
    with Server(release, primary) as server:
        label = server.sql(f"""
            SELECT FROM {backup_calls(release)[0]} \\g /dev/null
            CREATE TABLESPACE attic LOCATION '{place}';
            CREATE TABLE t TABLESPACE attic AS SELECT 1 n;
            \\! cp -a {primary} {backup}
            {stop_backup(release)}""")
    (backup / "postmaster.pid").unlink()
    own = make_directory(scratch / "own")
    mapping = ["-p", primary / "pg_wal", "-T", f"{place}={own}", "--promote"]
    (backup / "backup_label").write_text(label)
    before = snapshot(place)
    tools.walreplay("-D", give_to_server(backup), *mapping, "-N")
    assert snapshot(place) == before
    with Server(release, backup) as server:
        assert server.sql("SELECT * FROM t") == "1"

    # A crashed cluster has the files somewhere, and they would miss the replay.
    with Server(release, primary) as server:
        server.sql(f"CREATE TABLESPACE cellar LOCATION '{make_directory(scratch / 'cellar')}'")
        server.crash()
    shutil.rmtree(next((scratch / "cellar").iterdir()))
    assert "copy the tablespace's files" in refusal(
        tools, primary, "-T", f"{place}={place}", "-T", f"{scratch}/cellar={scratch}/cellar",
        status=2)


def relabel(info):
    def edit(record):
        record.info = info
    return edit


def miscount_rows(record):
    """In a MULTI_INSERT of two rows, the second claims one byte more."""
    at = record.body.rindex(struct.pack("<HH", 5, 1))
    record.body[at] += 1


def garble_image(record):
    record.body[40:80] = b"\xff" * 40


@pytest.fixture(scope="module")
def small_changes(release, clusters, release_scratch):
    def script(server, _):
        server.sql("CREATE TABLE t (n int PRIMARY KEY);" + """
            INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); DELETE FROM t WHERE n = 1;
            COPY t FROM PROGRAM 'seq 3 4'; CHECKPOINT; DELETE FROM t WHERE n = 2; TRUNCATE t;
            """ * 3)

    cluster = clusters.create(release_scratch / "small-new", settings={"wal_compression": "on"})
    return record_workload(release, cluster, release_scratch / "small", script)


@pytest.mark.parametrize("rmgr, text, edit", [
    ("Heap", r"DELETE (?!.*FPW)", relabel(0x50)),
    ("Heap", r"DELETE .*FPW", garble_image),
    ("Heap2", r"MULTI_INSERT (ntuples: 2|2 tuples)(?!.*FPW).*/\d{5} blk", miscount_rows),
    ("Btree", r"INSERT_LEAF .*/\d{5} blk 1$", relabel(0x50)),
], ids=["main data", "image", "rows", "index tuple"])
def test_a_malformed_record_fails_a_dry_run_as_a_real_one(small_changes, release, tools, scratch,
                                                          rmgr, text, edit):
    workload = small_changes
    lines = release.waldump("-p", workload.wal, "-s", workload.start_lsn, "-e", workload.end_lsn,
                            "-r", rmgr).stdout
    lsn = next(parse_lsn(found[2]) for found in re.finditer(
        rf"/ *(\d+), tx: .*lsn: (\S+), prev \S+, desc: {text}", lines, re.M)
        if parse_lsn(found[2]) % PAGE_SIZE + int(found[1]) <= PAGE_SIZE)
    wal = copy_tree(workload.wal, scratch / "wal")
    with edit_record(wal, lsn, SEGMENT) as record:
        edit(record)
    data = workload.copy_base(scratch / "data")
    dry, real = (tools.walreplay("-D", data, "-p", wal, mode, status=1).stderr
                 for mode in ("-n", "-N"))
    assert f"record at {format_lsn(lsn)}" in dry
    assert format_lsn(lsn) in tools.waldump("--verify", "-p", wal, status=1).stdout
    assert dry.removeprefix("walreplay: error: ") in real


@pytest.mark.parametrize("limit", ["--nofile=24", f"--as={256 << 20}"])
def test_low_limits_make_every_tool_smaller_not_fail(workloads, clusters, tools, scratch, limit):
    workload = workloads("random")

    def limited(tool, *arguments, **options):
        return run(["prlimit", limit, tools[tool].path, *arguments, "-j", 64], **options).stdout

    wal = copy_tree(workload.wal, scratch / "wal")
    run(["gzip", "-1", *sorted(wal.iterdir())[::4]])
    data = workload.copy_base(scratch / "data")
    limited("walreplay", *(wal if word == workload.wal else word
                           for word in workload.replay_arguments(data)))
    assert_same_logged_files(workload.recovered, data, checksums=False)
    span = ["--stats", "-s", workload.start_lsn, "-e", workload.end_lsn]
    assert limited("waldump", "-p", wal, *span) == workload.release.waldump(
        "-p", workload.wal, *span).stdout
    limited("pagediff", workload.recovered, data)

    loaded = clusters.create(scratch / "loaded")
    with Server(workload.release, loaded) as server:
        server.sql("CREATE TABLE t (n int PRIMARY KEY)")
    limited("walload", "-D", loaded, "-d", "postgres", "-t", "t", "-N", "-",
            input="".join(f"{n}\n" for n in range(200_000)))
    limited("pagediff", "--check", loaded)
    rows = limited("walrows", "-D", loaded, "-d", "postgres", "-t", "t", "--format", "csv")
    with Server(workload.release, loaded) as server:
        assert server.sql("SELECT count(*) FROM t") == "200000"
        assert rows.split() == server.sql("COPY t TO STDOUT (FORMAT csv)").split()
