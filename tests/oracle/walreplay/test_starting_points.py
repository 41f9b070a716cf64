"""What walreplay can start from besides a primary's backup, and who it keeps out meanwhile."""

import json
import os
import subprocess
import time

import pytest

from harness import Server, assert_same_logged_files, copy_tree, give_to_server, recover
from harness.compare import snapshot
from harness.incident import CONTENT, check_indexes
from harness.workload import tablespace_of


def test_a_crashed_cluster_recovers_from_its_own_wal(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", settings={"wal_level": "minimal",
                                                       "max_wal_senders": 0})
    with Server(release, data) as server:
        early = server.sql("""
            CREATE TABLE t (n int PRIMARY KEY); CREATE UNLOGGED TABLE u AS SELECT 1 n; CHECKPOINT;
            INSERT INTO t SELECT generate_series(1, 5000); SELECT pg_current_wal_lsn();
            DELETE FROM t WHERE n > 4000; VACUUM t; INSERT INTO t VALUES (0)""")
        server.crash()
    assert "crashed" in tools.walreplay("-D", data, "--target-lsn", early, status=2).stderr

    unpromoted = copy_tree(data, scratch / "unpromoted")
    tools.walreplay("-D", unpromoted, "-N")
    tools.walreplay("-D", data, "--promote", "-N")
    for directory in (data, unpromoted):
        with Server(release, directory) as server:
            assert ("redo starts" in server.log) == (directory == unpromoted)
            assert server.sql("SELECT count(*), (SELECT count(*) FROM u) FROM t") == "4001|0"


def test_a_standby_and_a_backup_of_one_go_on(incident, release, tools, scratch):
    standby = incident.copy_backup(scratch / "standby")
    with incident.recovering_server(standby, {
            "recovery_target_name": "calm", "recovery_target_action": "pause",
            "hot_standby": "on"}) as server:
        server.wait_for("SELECT pg_is_wal_replay_paused()")
        backup = scratch / "backup"
        server.client("pg_basebackup", "-D", backup, "--wal-method=none", "--checkpoint=fast",
                      "--no-sync", "--no-manifest",
                      "-T", f"{tablespace_of(standby)}={tablespace_of(backup)}")
    assert "BACKUP FROM: standby" in (backup / "backup_label").read_text()

    for data in (standby, backup):
        own = tablespace_of(data)
        arguments = ["-D", data, "-p", incident.archive, "-T", f"{own}={own}", "-N"]
        start = release.controldata(data)["Latest checkpoint location"]
        assert "consistent only" in tools.walreplay(*arguments, "--target-lsn", start,
                                                    status=2).stderr
        tools.walreplay(*arguments, "--target-xid", incident.bad_xid, "--exclusive", "--promote")
        with Server(release, data) as server:
            assert "redo starts" not in server.log
            assert server.sql(CONTENT) == incident.content_before
            check_indexes(server)


@pytest.mark.one_release
def test_a_standby_that_crashed_between_restartpoints_goes_on(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    standby = copy_tree(primary, scratch / "standby")
    with Server(release, primary) as server:
        # The DROP makes the standby write pg_control.
        server.sql("""CREATE TABLE t AS SELECT 1 n; CREATE TABLE gone (); CHECKPOINT;
                      DROP TABLE gone; SELECT pg_create_restore_point('crash');
                      INSERT INTO t VALUES (2); CHECKPOINT;
                      SELECT pg_create_restore_point('end')""")
    start = release.controldata(standby)
    (standby / "standby.signal").touch()
    with Server(release, give_to_server(standby), {
            "restore_command": f"cp {primary}/pg_wal/%f %p",
            "recovery_target_name": "crash", "max_connections": 100}) as server:
        server.wait_for("SELECT pg_is_wal_replay_paused()")
        server.crash()
    crashed = release.controldata(standby)
    assert crashed["Latest checkpoint location"] == start["Latest checkpoint location"]
    assert crashed["Latest checkpoint's NextXID"] != start["Latest checkpoint's NextXID"]

    theirs = copy_tree(standby, scratch / "theirs")
    (theirs / "standby.signal").unlink()
    recover(release, theirs, primary / "pg_wal", {"recovery_target_name": "end"})
    tools.walreplay("-D", standby, "-p", primary / "pg_wal", "--target-name", "end", "-N")
    assert_same_logged_files(theirs, standby, checksums=False)


def test_a_backup_whose_files_are_all_newer_than_its_start(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary", checksums=True)
    backup = scratch / "backup"
    start, stop = (("pg_backup_start('x', true)", "pg_backup_stop(false)") if release.major >= 15
                   else ("pg_start_backup('x', true, false)", "pg_stop_backup(false, false)"))
    # Replay meets records for pages, files and directories that are no longer there.
    in_other = f"\\! {release.bin}/psql -Xqd other -c"
    with Server(release, primary) as server:
        server.sql("""CREATE DATABASE other;
                      CREATE TABLE cut AS SELECT generate_series(1, 5000) n;
                      CREATE TABLE gone AS SELECT generate_series(1, 5000) n;
                      BEGIN; CREATE TABLE late (); PREPARE TRANSACTION 'ended'""")
        label = server.sql(f"""
            SELECT FROM {start} \\g /dev/null
            UPDATE gone SET n = -n; DROP TABLE gone; DELETE FROM cut WHERE n > 300; VACUUM cut;
            {in_other} 'CREATE TABLE t AS SELECT 1 n' -c 'VACUUM FULL pg_class'
            DROP DATABASE other; VACUUM FULL pg_class; CREATE UNLOGGED TABLE u AS SELECT 1 n;
            BEGIN; INSERT INTO cut VALUES (0); PREPARE TRANSACTION 'open'; CHECKPOINT;
            \\! cp -a {primary} {backup}
            SELECT labelfile FROM {stop};
            COMMIT PREPARED 'ended'; CHECKPOINT;
            SELECT pg_create_restore_point('end') \\g /dev/null""")
    (backup / "postmaster.pid").unlink()
    (backup / "backup_label").write_text(label)
    give_to_server(backup)

    theirs = copy_tree(backup, scratch / "theirs")
    recover(release, theirs, primary / "pg_wal", {"recovery_target_name": "end"})
    tools.walreplay("-D", backup, "-p", primary / "pg_wal", "--target-name", "end", "-N")
    assert_same_logged_files(theirs, backup, checksums=True)
    assert len(os.listdir(backup / "pg_twophase")) == 1


def test_settings_that_change_on_the_way_are_followed(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    base = copy_tree(primary, scratch / "base")
    work = "INSERT INTO t SELECT generate_series(1, 300); CHECKPOINT"
    with Server(release, primary, {"track_commit_timestamp": "on"}) as server:
        server.sql(f"CREATE TABLE t (n int); {work}; SELECT pg_create_restore_point('tracked')")
    with Server(release, primary, {"full_page_writes": "off", "max_connections": 10}) as server:
        server.sql(f"{work}; SELECT pg_create_restore_point('untracked')")
    with Server(release, primary, {"wal_level": "minimal", "max_wal_senders": 0}) as server:
        server.sql(work)

    # The server too goes in two runs. In one, it would write a cached page of pg_commit_ts back
    # after removing its file.
    theirs, ours = copy_tree(base, scratch / "theirs"), copy_tree(base, scratch / "ours")
    arguments = ["-D", ours, "-p", primary / "pg_wal", "--json", "-N"]
    for name in ("tracked", "untracked"):
        recover(release, theirs, primary / "pg_wal", {"recovery_target_name": name})
        warnings = json.loads(tools.walreplay(*arguments, "--target-name", name).stdout)["warnings"]
        assert any("full_page_writes" in text for text in warnings) == (name == "untracked")
        assert_same_logged_files(theirs, ours, checksums=False)
        expected, found = release.controldata(theirs), release.controldata(ours)
        assert all(found[label] == expected[label] for label in expected if "setting" in label)

    result = tools.walreplay(*arguments, status=2 if release.major >= 14 else 0)
    assert "wal_level=minimal" in result.stderr


def test_logical_slots_keep_their_files_and_go_with_a_database(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary", settings={"wal_level": "logical"})
    slot = "SELECT pg_create_logical_replication_slot('{}', 'pgoutput')"
    rewrite = "CREATE TABLE {} (n int); VACUUM FULL pg_class;"
    with Server(release, primary) as server:
        server.sql("CREATE DATABASE brief")
        server.sql(slot.format("doomed"), database="brief")
        server.sql(rewrite.format("early") + slot.format("kept"))
    base = copy_tree(primary, scratch / "base")
    with Server(release, primary) as server:
        server.sql(rewrite.format("late") + """DROP DATABASE brief; CHECKPOINT;
                                               SELECT pg_create_restore_point('end')""")

    theirs, ours = copy_tree(base, scratch / "theirs"), copy_tree(base, scratch / "ours")
    recover(release, theirs, primary / "pg_wal", {"recovery_target_name": "end"})
    arguments = ["-D", ours, "-p", primary / "pg_wal", "--target-name", "end", "-N"]
    state = ours / "pg_replslot/kept/state"
    sound = state.read_bytes()
    state.write_bytes(sound[:80] + bytes(4) + sound[84:])  # It would pass for a physical slot.
    assert f'"{state}" is damaged' in tools.walreplay(*arguments, status=1).stderr
    state.write_bytes(sound)
    tools.walreplay(*arguments)
    assert_same_logged_files(theirs, ours, checksums=False)
    assert os.listdir(ours / "pg_replslot") == os.listdir(theirs / "pg_replslot") == ["kept"]
    before, after = (set(os.listdir(data / "pg_logical" / "mappings")) for data in (base, ours))
    assert before - after and after - before


@pytest.mark.one_release
def test_the_lock_keeps_others_out_and_dies_with_its_run(incident, release, tools, scratch):
    data = incident.copy_backup(scratch / "data")
    # Its fetches wait for a line that comes only when this test closes the pipe.
    gate, waiting = scratch / "gate", scratch / "waiting"
    os.mkfifo(gate)
    with open(gate, "r+b", buffering=0), subprocess.Popen(
            [tools.walreplay.path, "-D", data, "-T", f"{incident.attic}={tablespace_of(data)}",
             "--restore-command", f"touch {waiting}; read line < {gate}; cp %f %p"],
            env={"TMPDIR": str(scratch)}, stderr=subprocess.DEVNULL) as holder:
        try:
            # Until it waits, it may yet read the tablespace_map that is edited below.
            while not waiting.exists():
                assert holder.poll() is None
                time.sleep(0.01)
            for extra in ([], ["--dry-run"]):
                refusal = tools.walreplay(*incident.arguments(data), *extra, status=2).stderr
                assert f"another walkit run (process {holder.pid})" in refusal
            with Server(release, incident.point_map_at_copy(data), wait=False) as server:
                assert server.wait_for_exit() != 0
            assert 'lock file "postmaster.pid" already exists' in server.log
        finally:
            holder.kill()

    stale = (data / "postmaster.pid").read_bytes()
    tools.walreplay(*incident.arguments(data), "--promote", "-N")
    assert not (data / "postmaster.pid").exists()
    (data / "postmaster.pid").write_bytes(stale)
    give_to_server(data / "postmaster.pid")
    with Server(release, data) as server:
        assert server.sql(CONTENT) == incident.content_at_end


@pytest.mark.one_release
def test_a_running_server_is_refused_but_its_copied_lock_is_not(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    copy = copy_tree(data, scratch / "copy")
    with Server(release, data):
        lock = (data / "postmaster.pid").read_bytes()
        assert "a server (process" in tools.walreplay("-D", data, status=2).stderr
        assert (data / "postmaster.pid").read_bytes() == lock

        before = snapshot(copy)
        (copy / "postmaster.pid").write_bytes(lock)
        tools.walreplay("-D", copy)
        assert snapshot(copy) == before
