"""Directories and WAL that look finished or whole and are not: walreplay must not be taken in."""

import json
import shutil

import pytest

from harness import (Server, assert_same_logged_files, copy_tree, give_to_server, make_directory,
                     parse_lsn, recover)
from harness.compare import snapshot
from harness.lsn import segment_name

pytestmark = pytest.mark.one_release

MEGABYTE = 1 << 20
ROWS = "SELECT count(*) FROM t"


def insert_rows(count):
    return f"INSERT INTO t SELECT generate_series(1, {count});"


def add_wal(source, data):
    for file in source.glob("0*"):
        give_to_server(shutil.copyfile(file, data / "pg_wal" / file.name))


def remove_wal(data):
    for file in (data / "pg_wal").glob("0*"):
        file.unlink()


@pytest.mark.parametrize("ahead", ["pg_wal", "archive"])
def test_of_a_partial_segment_and_pg_wals_the_longer_is_read(release, clusters, tools, scratch,
                                                             ahead):
    primary = clusters.create(scratch / "primary")
    data = copy_tree(primary, scratch / "data")
    with Server(release, primary) as server:
        name = server.sql(f"""CREATE TABLE t (n int); SELECT FROM pg_switch_wal() \\g /dev/null
                              {insert_rows(10)} SELECT pg_walfile_name(pg_current_wal_lsn())""")
        early = copy_tree(primary / "pg_wal", scratch / "early")
        server.sql(insert_rows(5))
        server.crash()
    late = primary / "pg_wal"
    own, archive = (late, early) if ahead == "pg_wal" else (early, late)
    add_wal(own, data)
    (archive / name).rename(archive / f"{name}.partial")

    tools.walreplay("-D", data, "-p", archive, "--promote", "-N")
    with Server(release, data) as server:
        assert server.sql(ROWS) == "15"


def test_a_backup_that_a_server_gave_up_on_still_needs_its_end(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    data = scratch / "data"
    start, stop = (("pg_backup_start('x', true)", "pg_backup_stop(false)") if release.major >= 15
                   else ("pg_start_backup('x', true, false)", "pg_stop_backup(false, false)"))
    with Server(release, primary) as server:
        label = server.sql(f"""SELECT FROM {start} \\g /dev/null
                               CREATE TABLE t (n int); {insert_rows(10)}
                               \\! cp -a {primary} {data}
                               {insert_rows(5)} SELECT labelfile FROM {stop}""")
    (data / "postmaster.pid").unlink()
    (data / "backup_label").write_text(label)
    give_to_server(data)
    for _ in range(2):
        with Server(release, data, wait=False) as server:
            assert server.wait_for_exit() != 0
        assert "WAL ends before end of online backup" in server.log
    assert release.controldata(data)["Database cluster state"] == "in crash recovery"

    before = snapshot(data)
    assert "BACKUP_END" in tools.walreplay("-D", data, "--promote", status=2).stderr
    assert snapshot(data) == before

    add_wal(primary / "pg_wal", data)
    tools.walreplay("-D", data, "--promote", "-N")
    assert release.controldata(data)["Backup start location"] == "0/0"
    with Server(release, data) as server:
        assert server.sql(ROWS) == "15"


def test_a_crashed_primary_does_not_follow_a_timeline_that_left_it(release, clusters, tools,
                                                                   scratch):
    data = clusters.create(scratch / "data")
    standby = copy_tree(data, scratch / "standby")
    with Server(release, data) as server:
        xid = server.sql(f"""CREATE TABLE t (n int); BEGIN; {insert_rows(10)}
                             SELECT pg_current_xact_id(); COMMIT; {insert_rows(5)}""")
        server.crash()
    tools.walreplay("-D", standby, "-p", data / "pg_wal", "--target-xid", xid, "--promote", "-N")
    archive = copy_tree(data / "pg_wal", scratch / "archive")
    for file in (standby / "pg_wal").glob("00000002*"):
        shutil.copy(file, archive)

    without_wal = copy_tree(data, scratch / "without-wal")
    remove_wal(without_wal)
    add_wal(archive, data)
    for arguments in (["-D", data], ["-D", data, "-p", archive],
                      ["-D", without_wal, "-p", archive]):
        assert "it branched off at" in tools.walreplay(*arguments, status=2).stderr

    result = tools.walreplay("-D", without_wal, "-p", archive, "--target-timeline", "current", "-n")
    assert "pg_wal does not hold all that it wrote" in result.stderr
    result = tools.walreplay("-D", data, "--target-timeline", "current", "--promote", "-N")
    assert result.stderr == ""
    with Server(release, data) as server:
        assert server.sql(ROWS) == "15"


def test_a_crashed_cluster_needs_the_wal_before_its_checkpoint_record(release, clusters, tools,
                                                                      scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        # A backup asks for a spread checkpoint, which dawdles until it is told to hurry.
        server.sql(f"""CREATE TABLE t (n int); {insert_rows(150000)}
                       \\! {release.bin}/pg_basebackup -D - -Ft -Xnone >/dev/null 2>&1 &""")
        server.wait_for(f"SELECT pg_read_file('{server.socket}/log') ~ 'checkpoint starting'")
        server.sql(f"{insert_rows(1)} SELECT pg_switch_wal();" * 5)
        server.sql("ALTER SYSTEM SET checkpoint_completion_target = 0; SELECT pg_reload_conf()")
        server.wait_for("SELECT checkpoint_lsn - redo_lsn > 4e6 FROM pg_control_checkpoint()")
        server.crash()
    archive = copy_tree(data / "pg_wal", scratch / "archive")
    remove_wal(data)
    last = segment_name(parse_lsn(release.controldata(data)["Latest checkpoint location"]),
                        MEGABYTE)
    command = f"[ %f = {last} ] && cp {archive}/%f %p"
    before = snapshot(data)
    result = tools.walreplay("-D", data, "--restore-command", command, "-N", status=1)
    assert "valid WAL goes on at" in result.stderr
    assert snapshot(data) == before


@pytest.mark.since(14)
def test_minimal_wal_is_refused_in_the_pg_wal_of_an_older_copy(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    data = copy_tree(primary, scratch / "data")
    with Server(release, primary, {"wal_level": "minimal", "max_wal_senders": 0,
                                   "wal_skip_threshold": 0}) as server:
        server.sql("CREATE TABLE t AS SELECT generate_series(1, 5000) n")
    add_wal(primary / "pg_wal", data)
    assert "wal_level=minimal" in tools.walreplay("-D", data, "-N", status=2).stderr

    tools.walreplay("-D", primary, "--promote", "-N")
    with Server(release, primary) as server:
        assert server.sql(ROWS) == "5000"


def test_a_run_that_falls_short_of_an_earlier_one_is_not_taken_for_finished(release, clusters,
                                                                            tools, scratch):
    primary = clusters.create(scratch / "primary")
    data, expected = copy_tree(primary, scratch / "data"), copy_tree(primary, scratch / "expected")
    with Server(release, primary) as server:
        server.sql(f"""CREATE TABLE t (n int); {insert_rows(50000)}
                       SELECT pg_create_restore_point('here'); CHECKPOINT;
                       SELECT pg_create_restore_point('end')""")
    wal = primary / "pg_wal"
    recover(release, data, wal, {"recovery_target_name": "here"}, flushed=False)

    short = make_directory(scratch / "short")
    first = segment_name(parse_lsn(release.controldata(data)["Latest checkpoint location"]),
                         MEGABYTE)
    remove_wal(data)
    shutil.copy(wal / first, short)
    assert "already holds changes" in tools.walreplay("-D", data, "-p", short, status=2).stderr

    result = tools.walreplay("-D", data, "-p", wal, "--target-name", "here", "--json", "-N")
    assert json.loads(result.stdout)["outcome"] == "replayed"
    tools.walreplay("-D", data, "-p", wal, "--target-name", "end", "-N")
    recover(release, expected, wal, {"recovery_target_name": "end"})
    assert_same_logged_files(expected, data, checksums=False)


def test_a_time_before_the_directorys_checkpoint_gets_a_warning(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    data = copy_tree(primary, scratch / "data")
    with Server(release, primary) as server:
        between = server.sql("SELECT now()")
        server.sql("CREATE TABLE t (n int)")
    arguments = ["-D", data, "-p", primary / "pg_wal", "-n", "--target-time"]
    assert "later than the target" in tools.walreplay(*arguments, "2001-01-01 00:00Z").stderr
    assert tools.walreplay(*arguments, between).stderr == ""


def test_a_tablespace_whose_disk_is_not_mounted_is_refused(release, clusters, tools, scratch):
    data, mount = clusters.create(scratch / "data"), make_directory(scratch / "mount")
    with Server(release, data) as server:
        server.sql(f"""CREATE TABLESPACE far LOCATION '{mount}';
                       CREATE TABLE t (n int) TABLESPACE far; {insert_rows(10)} CHECKPOINT;
                       {insert_rows(5)}""")
        server.crash()
    arguments = ["-D", data, "-T", f"{mount}={mount}", "--promote", "-N"]
    disk = mount.rename(scratch / "disk")
    make_directory(mount)
    assert f'"{mount}", which has no PG_' in tools.walreplay(*arguments, status=2).stderr

    disk.rename(mount)
    tools.walreplay(*arguments)
    with Server(release, data) as server:
        assert server.sql(ROWS) == "15"
        (link,) = (data / "pg_tblspc").iterdir()
        server.sql("DROP TABLE t; DROP TABLESPACE far")
        server.crash()
    link.symlink_to(mount)  # As if the crash had come in the middle of the drop.
    tools.walreplay(*arguments)


def test_a_promotion_on_one_branch_is_not_one_on_another(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    branch, data = copy_tree(primary, scratch / "branch"), copy_tree(primary, scratch / "data")
    with Server(release, primary) as server:
        server.sql("SELECT pg_create_restore_point('fork'); CREATE TABLE t (n int)")
    archive = primary / "pg_wal"
    tools.walreplay("-D", branch, "-p", archive, "--target-name", "fork", "--promote", "-N")
    for file in (branch / "pg_wal").glob("00000002*"):
        shutil.copy(file, archive)

    arguments = ["-D", data, "-p", archive, "--promote", "-N", "--target-timeline"]
    assert "replayed" in tools.walreplay(*arguments, 2).stdout
    assert "nothing to replay" in tools.walreplay(*arguments, 2).stdout
    assert "does not go on from" in tools.walreplay(*arguments, 1, status=2).stderr
