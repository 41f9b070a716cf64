"""Archives with a past: upgrades, rival timelines, recycling, and releases out of reach."""

import os
import re
import signal
import struct
import subprocess

import pytest

from harness import Clusters, Server, copy_tree, find_release, make_directory, run
from harness.crafting import crc32c
from harness.process import as_server_user, environment
from waldump_support import assert_same_text, json_lines, pg_waldump, segments_in

pytestmark = pytest.mark.one_release

FILL = "INSERT INTO t SELECT generate_series(1, 20000); SELECT pg_switch_wal();"


def archiving(wal):
    return {"archive_mode": "on", "archive_command": f"cp %p {wal}/%f", "wal_keep_size": 0}


def back_up(server, folder):
    server.client("pg_basebackup", "-D", folder, "-X", "none", "-c", "fast", "-N")
    return folder


def rows_after_replay(release, tools, backup, wal):
    tools.walreplay("-D", backup, "-p", wal, "--promote", "-N")
    with Server(release, backup, {"archive_mode": "off"}) as server:
        return int(server.sql("SELECT count(*) FROM t"))


@pytest.mark.since(16)
def test_an_archive_that_goes_on_across_pg_upgrade(release, clusters, tools, scratch):
    before = find_release("debian")
    wal = make_directory(scratch / "wal")
    old = Clusters(before, scratch / "templates").create(scratch / "old")
    with Server(before, old, archiving(wal)) as server:
        # A minor that is newer than the new release may set options which that does not know.
        server.sql("CREATE TABLE t (a int);"
                   "UPDATE pg_attribute SET attoptions = NULL WHERE attrelid = 't'::regclass")
        old_backup = back_up(server, scratch / "old-backup")
        server.sql(FILL * 4)
    old_files = segments_in(wal)
    new = clusters.create(scratch / "new")
    run(as_server_user([release.bin / "pg_upgrade", "-N", "-U", "postgres", "-b", before.bin,
                        "-d", old, "-D", new, "-s", scratch]), cwd=scratch)
    with Server(release, new, archiving(wal)) as server:
        new_backup = back_up(server, scratch / "new-backup")
        server.sql(FILL)
    new_files = [file for file in segments_in(wal) if file not in old_files]
    texts = [pg_waldump(before, old_files[0], old_files[-1]),
             pg_waldump(release, new_files[0], new_files[-1])]

    newest = tools.waldump("-p", wal)
    assert_same_text(newest.stdout, texts[1])
    hint = re.search(f"that of {before.major}, which -s (\\S+) shows", newest.stderr)
    assert_same_text(tools.waldump("-p", wal, "-s", hint[1]).stdout, texts[0])
    *ranges, summary = json_lines(tools.waldump("-p", wal, "--verify", "--json"))
    assert [(found["pg_version"], found["records"]) for found in ranges] == [
        (before.major, texts[0].count("\n")), (release.major, texts[1].count("\n"))]
    assert summary["segments"] == len(old_files + new_files)
    assert rows_after_replay(before, tools, old_backup, wal) == 80000
    assert rows_after_replay(release, tools, new_backup, wal) == 100000
    old_files[-2].unlink()
    assert f"gap in {old_files[-2].name}" in tools.waldump("-p", wal, "--verify", status=1).stdout


def test_one_servers_history_file_with_anothers_segments(release, clusters, tools, scratch):
    wal = make_directory(scratch / "wal")
    data = clusters.create(scratch / "data")
    with Server(release, data, archiving(wal)) as server:
        base = back_up(server, scratch / "base")
        server.sql("CREATE TABLE t (a int); SELECT pg_create_restore_point('early');"
                   "INSERT INTO t VALUES (1); SELECT pg_create_restore_point('late');" + FILL)
    for point in ("early", "late"):
        (copy_tree(base, scratch / point) / "recovery.signal").touch()
        with Server(release, scratch / point, {
                "restore_command": f"cp {wal}/%f %p", "recovery_target_name": point,
                "recovery_target_action": "promote"}) as server:
            server.wait_for("SELECT NOT pg_is_in_recovery()")
            server.sql("SELECT pg_switch_wal()")
    first = sorted((scratch / "early" / "pg_wal").glob("00000002" + "?" * 16))[0]
    copy_tree(first, wal / first.name)
    history = wal / "00000002.history"
    copy_tree(scratch / "early" / "pg_wal" / history.name, history)
    tools.waldump("-p", wal, "--verify")

    def faults():
        lines = json_lines(tools.waldump("-p", wal, "--verify", "--json", status=1))
        return {(line["file"], line["fault"]) for line in lines if line["kind"] == "fault"}

    copy_tree(scratch / "late" / "pg_wal" / history.name, history)
    tools.walreplay("-D", base, "-p", wal, "-n", status=1)
    assert faults() == {(history.name, "bad_history")}
    history.write_text("1\t0/FF000000\tfar from its segments\n")
    assert faults() == {(history.name, "bad_history")}
    (wal / first.name).unlink()
    history.write_text("not a history\n")
    assert faults() == {(history.name, "bad_history")}


@pytest.mark.parametrize("fork_segment", [31, 32])
def test_shards_add_up_where_a_timeline_branches(release, clusters, tools, scratch, fork_segment):
    wal = make_directory(scratch / "wal")
    data = clusters.create(scratch / "data")
    step = "SELECT pg_switch_wal(); INSERT INTO t VALUES (1);"
    with Server(release, data, archiving(wal)) as server:
        server.sql("CREATE TABLE t (a int)")
        copy = back_up(server, scratch / "copy")
        now = int(server.sql("INSERT INTO t VALUES (0);"
                             "SELECT div(pg_current_wal_insert_lsn() - '0/0', 1048576)"))
        server.sql(step * (fork_segment - now) + "SELECT pg_create_restore_point('fork');"
                   + step * 4)
    (copy / "recovery.signal").touch()
    with Server(release, copy, archiving(wal) | {
            "restore_command": f"cp {wal}/%f %p", "recovery_target_name": "fork",
            "recovery_target_action": "promote"}) as server:
        server.wait_for("SELECT NOT pg_is_in_recovery()")
        server.sql(step * 36)

    def verify(*options):
        return json_lines(tools.waldump("-p", wal, "--verify", "--json", *options, status=None))

    def totals(lines):
        return ([sum(line["records"] for line in lines if line.get("timeline") == timeline
                     and line["kind"] == "range") for timeline in (1, 2)],
                sorted(str(line) for line in lines if line["kind"] == "fault"))

    assert totals(verify())[1] == []
    for timeline, number in ((2, fork_segment), (1, 32), (2, 64), (2, 33), (1, 30)):
        shards = [line for part in (1, 2) for line in verify("--shard", f"{part}/2")]
        assert totals(shards) == totals(verify())
        (wal / f"{timeline:08X}{number:016X}").unlink()
    assert len(totals(verify())[1]) > 2


@pytest.mark.since(14)
def test_a_period_at_wal_level_minimal_is_a_fault_of_an_archive(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data, {"wal_level": "minimal", "max_wal_senders": 0}) as server:
        server.sql("CREATE TABLE t AS SELECT 1")
    tools.waldump("-p", data, "--verify")
    wal = copy_tree(data / "pg_wal", scratch / "archive")
    assert "minimal_wal_level" in tools.waldump("-p", wal, "--verify", status=1).stdout


@pytest.mark.parametrize("switches, outcome", [(1, "goes on"), (4, "falls behind")])
def test_follow_while_the_server_recycles(release, clusters, tools, scratch, switches, outcome):
    data = clusters.create(scratch / "data", settings={"wal_keep_size": 0})

    def mark(name):
        return f"SELECT pg_create_restore_point('{name}'); SELECT txid_current();"

    with Server(release, data) as server:
        start = server.sql("CREATE TABLE t (a int); SELECT pg_switch_wal(); CHECKPOINT;"
                           "SELECT pg_current_wal_insert_lsn()").split()[-1]
        followed = data / "pg_wal" / server.sql(f"SELECT pg_walfile_name('{start}')")
        server.sql(mark("first") + "INSERT INTO t VALUES (1)")
        with subprocess.Popen([tools.waldump.path, "-f", "-p", data, "-s", start], text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as follower:
            try:
                assert any("desc: COMMIT" in line and "dropped" not in line
                           for line in follower.stdout)
                follower.send_signal(signal.SIGSTOP)
                server.sql(mark("second") + "INSERT INTO t VALUES (2); SELECT pg_switch_wal();"
                           * switches + "CHECKPOINT;" + mark("third") + "INSERT INTO t VALUES (3)")
                assert not followed.exists()
                follower.send_signal(signal.SIGCONT)
                points = []
                for line in follower.stdout:
                    points += re.findall(r"RESTORE_POINT (\w+)", line)
                    if "third" in points:
                        follower.send_signal(signal.SIGINT)
                        break
                errors = follower.communicate()[1]
            finally:
                follower.kill()
    if outcome == "goes on":
        assert (points, follower.returncode) == (["second", "third"], 0), errors
    else:
        assert "fell behind" in errors and follower.returncode == 2


@pytest.mark.parametrize("magic, catalog, age", [(0xD101, 201909212, "old"),
                                                 (0xD120, 202607011, "new")])
def test_a_release_out_of_reach_is_refused_as_that(release, clusters, tools, scratch, magic,
                                                   catalog, age):
    data = clusters.create(scratch / "data")
    wal = copy_tree(data / "pg_wal", scratch / "wal")
    for file in segments_in(wal):
        file.write_bytes(struct.pack("<H", magic) + file.read_bytes()[2:])
    assert f"too {age}" in tools.waldump("-p", wal, "--verify", status=2).stderr
    assert f"too {age}" in tools.walreplay("-D", data, "-p", wal, "-n", status=2).stderr
    path = data / "global" / "pg_control"
    control = bytearray(path.read_bytes())
    struct.pack_into("<I", control, 12, catalog)
    path.write_bytes(control)
    assert f"too {age}" not in tools.walreplay("-D", data, "-n", status=1).stderr
    struct.pack_into("<I", control, 288, crc32c(control[:288]))
    path.write_bytes(control)
    assert f"too {age}" in tools.walreplay("-D", data, "-n", status=2).stderr
    assert f"too {age}" in tools.pagediff("--check", data, status=2).stderr


def test_outputs_are_private_wherever_they_are_made(workloads, tools, scratch):
    workload = workloads("pgbench")
    scratch.chmod(0o1777)
    shared = make_directory(scratch / "shared")
    shared.chmod(0o750)
    (scratch / "old.html").touch(0o644)
    for folder in (scratch, shared):
        tools.walreplay("-D", workload.base, "-p", workload.wal, "-R", "pgbench_branches", "-N",
                        "-o", folder / "rebuilt")
        tools.waldump("-p", workload.wal, "-qw", "-n", 3, "--save-fullpage", folder / "images")
        tools.pagediff("--check", workload.base, "--html", folder / "old.html")
    made = [path for path in scratch.rglob("*") if path != shared]
    assert len(made) > 12 and [path for path in made if path.stat().st_mode & 0o077] == []


def test_a_file_system_that_cannot_sync_directories(release, clusters, tools, scratch):
    (scratch / "shim.cpp").write_text("""
        #include <errno.h>
        #include <stdlib.h>
        #include <sys/stat.h>
        extern "C" int fsync(int file) {
            struct stat facts;
            fstat(file, &facts);
            errno = atoi(getenv("FSYNC_ERROR"));
            return S_ISDIR(facts.st_mode) ? -1 : 0;
        }""")
    run(["g++", "-shared", "-fPIC", "-o", scratch / "shim.so", scratch / "shim.cpp"])
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("CREATE TABLE t AS SELECT 1 a")
        server.crash()
    options = environment().get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    env = {"LD_PRELOAD": str(scratch / "shim.so"), "ASAN_OPTIONS": options}
    assert os.strerror(5) in tools.walreplay("-D", data, env=env | {"FSYNC_ERROR": "5"},
                                             status=2).stderr
    tools.walreplay("-D", data, "--promote", env=env | {"FSYNC_ERROR": "22"})
    with Server(release, data) as server:
        assert server.sql("TABLE t") == "1"
