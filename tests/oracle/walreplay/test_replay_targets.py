"""Targets that come from the configuration, or lie at the edges of the WAL."""

import json
import re
import struct
from datetime import datetime, timedelta, timezone

import pytest

from harness import (Server, assert_same_logged_files, configure, copy_tree, format_lsn, parse_lsn,
                     run)
from harness.compare import PAGE_SIZE, snapshot
from harness.crafting import edit_record
from harness.incident import CONTENT

pytestmark = pytest.mark.one_release


def replay(tools, *arguments):
    return json.loads(tools.walreplay(*arguments, "--json", "-N").stdout)


def configured_backup(incident, data, settings, signal="recovery.signal"):
    configure(incident.copy_backup(data), settings)
    if signal:
        (data / signal).touch()
    return data


def settings_for(incident, case):
    # The server's zone is not this machine's.
    in_kolkata = datetime.fromisoformat(incident.bad_time).astimezone(
        timezone(timedelta(hours=5, minutes=30))).replace(tzinfo=None)
    return {
        "time": {"recovery_target_time": incident.bad_time},
        "zoneless": {"recovery_target_time": in_kolkata, "timezone": "Asia/Kolkata",
                     "recovery_target_inclusive": "f"},
        "xid": {"recovery_target_xid": incident.bad_xid, "recovery_target_inclusive": "off"},
        "lsn": {"recovery_target_time": "", "recovery_target_lsn": incident.bad_lsn},
        "name": {"Recovery_Target_Name": "calm", "recovery_target_timeline": "current"},
        "immediate": {"recovery_target": "immediate"},
    }[case]


@pytest.mark.parametrize("case", ["time", "zoneless", "xid", "lsn", "name", "immediate"])
def test_a_configured_target_stops_it_where_the_server_stops(incident, release, tools, scratch,
                                                             case):
    settings = settings_for(incident, case)
    theirs = configured_backup(incident, scratch / "theirs", settings)
    with incident.recovering_server(theirs, {}):
        pass
    ours = configured_backup(incident, scratch / "ours", settings)
    summary = replay(tools, *incident.arguments(ours), "--promote")
    assert summary["end_lsn"] == (theirs / "pg_wal/00000002.history").read_text().split("\t")[1]
    assert re.match(r'following recovery_target.* from ".*postgresql.conf"', summary["warnings"][0])
    assert_same_logged_files(theirs, ours, checksums=True)
    label = "Latest checkpoint's NextXID"
    assert release.controldata(ours)[label] == release.controldata(theirs)[label]

    before = snapshot(ours)
    assert replay(tools, *incident.arguments(ours), "--promote")["outcome"] == "already_there"
    assert snapshot(ours) == before


def test_settings_count_only_with_a_signal_file_and_no_target(incident, tools, scratch):
    data = configured_backup(incident, scratch / "data", {}, signal=None)
    arguments = incident.arguments(data)
    end = replay(tools, *arguments, "-n")["end_lsn"]
    calm = replay(tools, *arguments, "-n", "--target-name", "calm")["end_lsn"]
    configure(data, {"recovery_target_xid": incident.bad_xid})
    assert replay(tools, *arguments, "-n")["end_lsn"] == end

    (data / "recovery.signal").touch()
    for options, reached in (["--target-name", "calm"], calm), (["--target-end"], end):
        summary = replay(tools, *arguments, "-n", *options)
        assert summary["end_lsn"] == reached and "overrides" in summary["warnings"][0]
    (data / "recovery.signal").unlink()

    # The signal file that a run leaves does not wake old settings, but a new one counts.
    replay(tools, *arguments, "--target-name", "calm")
    assert replay(tools, *arguments, "-n")["end_lsn"] == end
    configure(data, {"recovery_target_inclusive": "off"})
    replay(tools, *arguments, "--promote")
    with Server(incident.release, data) as server:
        assert server.sql(CONTENT) == incident.content_before


def test_one_relation_is_rebuilt_as_of_the_configured_target(incident, tools, scratch):
    data = configured_backup(incident, scratch / "data", {"recovery_target_name": "calm"})
    rebuilt = replay(tools, *incident.arguments(data), "-R", "postgres.public.orders",
                     "-o", scratch / "orders")
    with incident.recovering_server(data, {}):
        pass
    assert rebuilt["end_lsn"] == (data / "pg_wal/00000002.history").read_text().split("\t")[1]


def test_a_delayed_standby_and_bad_settings_are_refused(incident, tools, scratch):
    data = configured_backup(incident, scratch / "data", {}, signal="standby.signal")
    for text, cause in [
            ("recovery_min_apply_delay = 4h", "--target-end"),
            ("recovery_target_name = 'a'\nrecovery_target_xid = 900", "another recovery target"),
            ("include = '/nowhere/target.conf'", "/nowhere/target.conf"),
            ("recovery_target_time = 'noon'", "cannot read the time"),
            ("recovery_target_xid = 900\nrecovery_target_inclusive = o", "neither on nor off"),
            ("recovery_target_timeline = 7", "no timeline 7"),
            ("recovery_target_name = 'it''s # \\101'\r", "\"it's # A\"")]:
        (data / "postgresql.auto.conf").write_text(text + "\n")
        before = snapshot(data)
        assert cause in tools.walreplay(*incident.arguments(data), status=2).stderr
        assert snapshot(data) == before
    for text, options in ("4h", ["--target-end"]), ("4h", ["--target-name", "calm"]), ("0s", []):
        (data / "postgresql.auto.conf").write_text(f"recovery_min_apply_delay = '{text}'\n")
        replay(tools, *incident.arguments(data), "-n", *options)


def test_a_transaction_from_before_the_backup_needs_an_older_one(incident, release, tools, scratch):
    data = incident.copy_backup(scratch / "data")
    next_xid = int(release.controldata(data)["Latest checkpoint's NextXID"].split(":")[1])
    for xid, cause in (next_xid - 2, "older backup"), (next_xid + 1000, "does not reach"):
        assert cause in tools.walreplay(*incident.arguments(data), "--target-xid", xid,
                                        status=2).stderr


def test_an_exclusive_lsn_is_reached_where_the_wal_ends(workloads, release, tools, scratch):
    workload = workloads("random")
    data = workload.copy_base(scratch / "data")
    arguments = [*workload.replay_arguments(data), "--target-lsn"]
    end = release.controldata(workload.recovered)["Minimum recovery ending location"]
    for target in [end], [format_lsn(parse_lsn(end) + 48), "--exclusive"]:
        assert "does not reach" in tools.walreplay(*arguments, *target, status=2).stderr
    assert replay(tools, *arguments, end, "--exclusive")["end_lsn"] == end
    workload.assert_recovered(data)
    assert replay(tools, *arguments, end, "--exclusive")["outcome"] == "already_there"


def commits_of(workload):
    text = workload.release.waldump("-p", workload.wal, "-s", workload.start_lsn, "-e",
                                    workload.end_lsn, "-r", "Transaction", env={"TZ": "UTC"}).stdout
    return re.findall(r"/ *(\d+), tx: .*lsn: (\S+), prev \S+, desc: COMMIT (\S+ \S+ UTC)", text)


def test_a_time_target_reads_the_wal_once(workloads, tools, scratch):
    workload = workloads("random")

    def bytes_read(name, *target):
        arguments = workload.replay_arguments(workload.copy_base(scratch / name))
        text = run(["sh", "-c", '"$@" && cat /proc/$$/io', "-", tools.walreplay.path, *arguments,
                    "-j", 1, *target]).stdout
        return int(re.search(r"rchar: (\d+)", text)[1])

    size = parse_lsn(workload.end_lsn) - parse_lsn(workload.start_lsn)
    plain = bytes_read("plain")
    assert plain > size
    assert bytes_read("timed", "--target-time", commits_of(workload)[-3][2]) < plain + size / 2


def test_a_clock_that_jumped_stops_it_where_it_stops_the_server(workloads, tools, scratch):
    workload = workloads("random")
    commits = commits_of(workload)
    early = next(parse_lsn(lsn) for length, lsn, _ in commits[len(commits) // 2:]
                 if length == "34" and parse_lsn(lsn) % PAGE_SIZE < PAGE_SIZE - 40)
    wal = copy_tree(workload.wal, scratch / "wal")
    with edit_record(wal, early, workload.segment_size) as record:
        moment, = struct.unpack_from("<q", record.body, 2)
        struct.pack_into("<q", record.body, 2, moment + 3600 * 10**6)
    target = commits[-3][2]

    theirs = workload.copy_base(scratch / "theirs")
    log = workload.recover(theirs, {"recovery_target_time": target,
                                    "restore_command": f"cp {wal}/%f %p"}, flushed=False)
    ours = workload.copy_base(scratch / "ours")
    arguments = [wal if word == workload.wal else word for word in workload.replay_arguments(ours)]
    summary = replay(tools, *arguments, "--target-time", target)
    assert parse_lsn(summary["last_record_lsn"]) < early <= parse_lsn(summary["end_lsn"]) + 40
    stopped_at = re.search(r"stopping before commit of transaction (\d+)", log)[1]
    line = workload.release.waldump("-p", wal, "-s", format_lsn(early), "-n", 1).stdout
    assert re.search(rf"tx: +{stopped_at},", line)
    assert replay(tools, *arguments, "--target-time", target)["outcome"] == "already_there"
