"""Restoring an online backup: targets, promotion and timelines, beside the server's own."""

import json
import shlex

import pytest

from harness import (Server, assert_same_logged_files, copy_tree, make_directory, parse_lsn,
                     recover)
from harness.compare import snapshot
from harness.incident import CONTENT, archive_everything, archive_settings, check_indexes
from harness.workload import tablespace_of

COUNTERS = ["TimeLineID", "NextXID", "NextOID", "NextMultiXactId", "NextMultiOffset", "oldestXID",
            "oldestXID's DB", "oldestMultiXid", "oldestMulti's DB", "oldestCommitTsXid",
            "newestCommitTsXid", "oldestActiveXID", "full_page_writes"]


def switch_point(data):
    """Where a promoted cluster's history file says that recovery stopped."""
    return (data / "pg_wal" / "00000002.history").read_text().split("\t")[1]


def summary(result):
    return json.loads(result.stdout)


def before_mistake(incident):
    return ["--target-xid", incident.bad_xid, "--exclusive"]


def test_promotion_before_a_bad_delete_equals_the_servers(incident, release, tools, scratch):
    theirs = incident.copy_backup(scratch / "theirs")
    with incident.recovering_server(theirs, {"recovery_target_xid": incident.bad_xid,
                                             "recovery_target_inclusive": "off"}):
        pass
    ours = incident.copy_backup(scratch / "ours")
    command = [*incident.arguments(ours), *before_mistake(incident), "--promote", "--json", "-N"]
    assert summary(tools.walreplay(*command))["promoted_to_timeline"] == 2

    assert_same_logged_files(theirs, ours, checksums=True)
    history = "pg_wal/00000002.history"
    assert (ours / history).read_text() == (theirs / history).read_text()
    expected, found = release.controldata(theirs), release.controldata(ours)
    for label in ["Database cluster state", "Minimum recovery ending location",
                  "Backup start location", "Fake LSN counter for unlogged rels",
                  *(f"Latest checkpoint's {name}" for name in COUNTERS)]:
        assert found[label] == expected[label], label

    before = snapshot(ours)
    assert summary(tools.walreplay(*command))["outcome"] == "already_there"
    assert snapshot(ours) == before

    with Server(release, ours) as server:
        assert "redo starts" not in server.log and "database system was shut down at" in server.log
        assert server.sql("SELECT timeline_id FROM pg_control_checkpoint()") == "2"
        assert server.sql(CONTENT) == incident.content_before
        assert server.sql("SELECT count(*) FROM fleeting FULL JOIN newer USING (id)") == "0"
        assert server.sql("SELECT remote_lsn FROM pg_replication_origin_status") == "7/70"
        assert int(server.sql("SELECT pg_current_xact_id()")) > int(incident.bad_xid)
        server.sql("""COMMIT PREPARED 'open'; INSERT INTO newer VALUES (1);
                      UPDATE stock SET count = 1; INSERT INTO orders VALUES (-3, 'new')""")
        assert server.sql("SELECT note FROM orders WHERE id < 0 ORDER BY id") == "new\nprepared"
        check_indexes(server)


@pytest.mark.parametrize("kind, inclusive", [
    ("xid", True), ("time", True), ("time", False), ("lsn", True), ("lsn", False), ("name", True),
    (None, True)])
def test_each_target_stops_where_the_server_does(incident, tools, scratch, kind, inclusive):
    value = {"xid": incident.bad_xid, "time": incident.bad_time, "lsn": incident.bad_lsn,
             "name": "calm"}.get(kind)
    data = incident.copy_backup(scratch / "data")
    target = [f"--target-{kind}", value] if kind else []
    ours = summary(tools.walreplay(*incident.arguments(data), *target, "--dry-run", "--json",
                                   *([] if inclusive else ["--exclusive"])))

    settings = {f"recovery_target_{kind}": value} if kind else {}
    with incident.recovering_server(data, {**settings, "recovery_target_inclusive": inclusive}):
        pass
    assert ours["end_lsn"] == switch_point(data)


def test_promotion_at_a_segment_boundary_starts_a_fresh_segment(incident, release, tools, scratch):
    # The archive ends with a SWITCH record.
    data = incident.copy_backup(scratch / "data")
    tools.walreplay(*incident.arguments(data), "--promote", "-N")
    assert parse_lsn(switch_point(data)) % 2**20 == 0
    with Server(release, data) as server:
        assert "redo starts" not in server.log
        assert server.sql(CONTENT) == incident.content_at_end


def test_replay_goes_on_in_steps_and_so_does_a_server(incident, release, tools, scratch):
    data = incident.copy_backup(scratch / "data")
    calm = [*incident.arguments(data), "--target-name", "calm", "--json", "-N"]
    stop = summary(tools.walreplay(*calm))["end_lsn"]
    control = release.controldata(data)
    assert control["Database cluster state"] == "shut down in recovery"
    assert control["Minimum recovery ending location"] == stop
    assert not (data / "backup_label").exists() and (data / "backup_label.old").exists()

    before = snapshot(data)
    assert summary(tools.walreplay(*calm))["outcome"] == "already_there"
    assert snapshot(data) == before

    tools.walreplay(*incident.arguments(data), *before_mistake(incident), "-N")
    assert "already holds changes" in tools.walreplay(*calm, status=2).stderr
    with incident.recovering_server(data, {}) as server:
        assert server.sql(CONTENT) == incident.content_at_end
        check_indexes(server)


def test_three_timelines_replay_along_each_branch(incident, release, tools, scratch):
    wal = copy_tree(incident.archive, scratch / "wal")

    def finish(server, name):
        server.sql(f"""INSERT INTO orders SELECT g, '{name}' FROM generate_series(9001, 9300) g;
                       CHECKPOINT; SELECT pg_create_restore_point('{name}')""")
        archive_everything(server)

    second = incident.copy_backup(scratch / "second")
    tools.walreplay(*incident.arguments(second, wal), *before_mistake(incident), "--promote", "-N")
    with Server(release, second, archive_settings(wal)) as server:
        server.sql("UPDATE stock SET count = 2; SELECT pg_create_restore_point('fork')")
        finish(server, "two")
    assert (wal / "00000002.history").exists()

    # A promotion on request marks the switch with END_OF_RECOVERY instead of a checkpoint.
    third = incident.copy_backup(scratch / "third")
    with incident.recovering_server(third, {
            "recovery_target_name": "fork", "recovery_target_action": "pause", "hot_standby": "on",
            **archive_settings(wal)}, wal) as server:
        server.wait_for("SELECT pg_is_wal_replay_paused()")
        server.sql("SELECT pg_promote()")
        finish(server, "three")

    for timeline, name, number in [("2", "two", 2), ("latest", "three", 3)]:
        theirs = incident.point_map_at_copy(incident.copy_backup(scratch / f"theirs-{name}"))
        recover(release, theirs, wal,
                {"recovery_target_timeline": timeline, "recovery_target_name": name})
        ours = incident.copy_backup(scratch / f"ours-{name}")
        result = tools.walreplay(*incident.arguments(ours, wal), "--target-timeline", timeline,
                                 "--target-name", name, "--json", "-N")
        assert summary(result)["timeline"] == number
        assert_same_logged_files(theirs, ours, checksums=True)

    # Past the fork on timeline 2, timeline 3 is out of reach, but its number stays taken.
    past_fork = scratch / "ours-two"
    arguments = [*incident.arguments(past_fork, wal), "--promote", "-N"]
    assert "branched off" in tools.walreplay(*arguments, status=2).stderr
    tools.walreplay(*arguments, "--target-timeline", "current")
    history = (past_fork / "pg_wal" / "00000004.history").read_text()
    assert [line[0] for line in history.splitlines() if line] == ["1", "2"]
    with Server(release, past_fork) as server:
        assert server.sql("SELECT DISTINCT note FROM orders WHERE id > 9000") == "two"

    first = incident.copy_backup(scratch / "first")
    tools.walreplay(*incident.arguments(first, wal), "--target-timeline", "1", "--promote", "-N")
    with Server(release, first) as server:
        assert server.sql(CONTENT) == incident.content_at_end


@pytest.mark.one_release
def test_refusals_change_nothing(incident, release, tools, scratch):
    data = incident.copy_backup(scratch / "data")
    start = (data / "backup_label").read_text().split()[3]
    arguments = incident.arguments(data)
    before = snapshot(scratch), snapshot(incident.attic)
    for command, cause in [
            (["-D", data, "-p", incident.archive], f'-T "{incident.attic}=NEW"'),
            (["-D", data, "-p", incident.archive, "-T", f"{incident.attic}={scratch}/void"],
             "copy the tablespace's files there"),
            ([*arguments, "--target-lsn", start, "--promote"], "BACKUP_END"),
            ([*arguments, "--target-name", "storm", "--promote"], "it ends at"),
            ([*arguments, "--target-time", "2100-01-01"], "its last commit was at"),
            ([*arguments, "--target-timeline", "7"], "no timeline 7"),
            ([*arguments, "-T", f"{tablespace_of(data)}=/elsewhere"], "name the same directory")]:
        assert cause in tools.walreplay(*command, status=2).stderr
        assert (snapshot(scratch), snapshot(incident.attic)) == before


@pytest.mark.one_release
def test_a_copied_link_is_followed_only_if_named(incident, release, tools, scratch):
    first = incident.copy_backup(scratch / "first")
    tools.walreplay(*incident.arguments(first), "--target-name", "calm", "-N")
    second = copy_tree(first, scratch / "second")
    old, new = tablespace_of(first), copy_tree(tablespace_of(first), scratch / "odd = name")
    before = snapshot(old)

    arguments = ["-D", second, "-p", incident.archive, "--promote", "-N"]
    assert f'-T "{old}=NEW"' in tools.walreplay(*arguments, status=2).stderr
    tools.walreplay(*arguments, "-T", f"{old}/=" + str(new).replace("=", "\\="))
    assert snapshot(old) == before
    assert [link.readlink() for link in (second / "pg_tblspc").iterdir()] == [new]
    with Server(release, second) as server:
        assert server.sql(CONTENT) == incident.content_at_end


@pytest.mark.one_release
def test_promotion_does_not_write_into_another_clusters_pg_wal(incident, release, tools, scratch):
    data = incident.copy_backup(scratch / "data")
    shared = (data / "pg_wal").rename(scratch / "shared")
    (data / "pg_wal").symlink_to(shared)
    before = snapshot(shared)
    arguments = [*incident.arguments(data), "--promote", "-N"]
    assert f'-T "{shared}=NEW"' in tools.walreplay(*arguments, status=2).stderr
    assert (data / "backup_label").exists()

    tools.walreplay(*arguments, "-T", f"{shared}={scratch}/own")
    assert snapshot(shared) == before
    with Server(release, data) as server:
        assert server.sql(CONTENT) == incident.content_at_end


@pytest.mark.one_release
def test_a_restore_command_serves_like_a_folder(incident, release, tools, scratch):
    wal = copy_tree(incident.archive, make_directory(scratch / "it's") / "100% wal")
    data = incident.copy_backup(scratch / "data")
    arguments = ["-D", data, "-T", f"{incident.attic}={tablespace_of(data)}", "--promote", "-N",
                 *before_mistake(incident), "--restore-command"]
    assert "no-such-program" in tools.walreplay(*arguments, "no-such-program %f %p",
                                                status=2).stderr
    tools.walreplay(*arguments, f"cp {shlex.quote(str(wal)).replace('%', '%%')}/%f %p")
    with Server(release, data) as server:
        assert server.sql(CONTENT) == incident.content_before
