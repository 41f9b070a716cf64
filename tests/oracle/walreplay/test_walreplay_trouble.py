"""walreplay on WAL and directories that are wrong: it names the cause, and nothing is lost."""

import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from harness import copy_tree, format_lsn, make_directory, parse_lsn, record_workload, run
from harness.compare import PAGE_SIZE, snapshot
from harness.crafting import edit_record
from harness.lsn import segment_name

pytestmark = pytest.mark.one_release


@pytest.fixture
def sample(workloads):
    return workloads("random")


@pytest.fixture
def data(sample, scratch):
    return sample.copy_base(scratch / "data")


@pytest.fixture
def wal(sample, scratch):
    return copy_tree(sample.wal, scratch / "wal")


def replay(tools, sample, data, wal, *options, status=0):
    arguments = [wal if word == sample.wal else word for word in sample.replay_arguments(data)]
    return tools.walreplay(*arguments, *options, status=status)


def middle_record(release, sample):
    """The starts of a short record in the middle of the WAL, and of the one before it."""
    middle = (parse_lsn(sample.start_lsn) + parse_lsn(sample.end_lsn)) // 2
    text = release.waldump("-p", sample.wal, "-s", format_lsn(middle), "-n", 500).stdout
    for length, lsn, previous in re.findall(r"/ *(\d+), tx: .*?lsn: (\S+), prev (\S+),", text):
        if parse_lsn(lsn) % PAGE_SIZE + int(length) < PAGE_SIZE:
            return parse_lsn(lsn), parse_lsn(previous)
    raise AssertionError("no record lies on one page")


def flip(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        byte = file.read(1)[0]
        file.seek(offset)
        file.write(bytes([byte ^ 0x40]))


def test_another_clusters_wal_is_refused(workloads, sample, data, clusters, tools, scratch):
    other = clusters.create(scratch / "other", checksums=True)
    before = snapshot(data)
    message = replay(tools, sample, data, other / "pg_wal", status=2).stderr
    assert "another cluster's: its system identifier is" in message

    tools.walload("--init", scratch / "old", "--pg-version", 13)
    message = replay(tools, sample, data, scratch / "old" / "pg_wal", status=2).stderr
    assert f"is of PostgreSQL 13, but \"{data}\" is of PostgreSQL {sample.release.major}" in message
    assert snapshot(data) == before


def test_a_missing_segment_is_named_before_any_write(sample, data, wal, tools):
    victim = sorted(wal.iterdir())[4]
    victim.unlink()
    before = snapshot(data)
    for options in [], ["--target-lsn", sample.end_lsn], ["-n"]:
        assert victim.name in replay(tools, sample, data, wal, *options, status=1).stderr
    assert snapshot(data) == before


def test_a_target_beyond_the_wal_says_where_it_ends(sample, data, wal, tools):
    before = snapshot(data)
    result = replay(tools, sample, data, wal, "--target-lsn", "5/0", "--json", status=2)
    assert f"its last record is at {sample.end_lsn}" in result.stderr
    assert json.loads(result.stdout)["outcome"] == "failed"
    assert snapshot(data) == before


def test_a_bad_crc_stops_replay_before_it_and_a_good_copy_goes_on(release, sample, data, wal,
                                                                  tools):
    lsn, previous = middle_record(release, sample)
    name = segment_name(lsn, sample.segment_size)
    flip(wal / name, lsn % sample.segment_size + 25)
    message = replay(tools, sample, data, wal, status=1).stderr
    assert f"segment {name}, at {format_lsn(lsn)}: incorrect resource manager data checksum" \
        in message
    assert f"The last good record is at {format_lsn(previous)}" in message
    control = release.controldata(data)
    assert control["Database cluster state"] == "shut down in recovery"
    assert previous < parse_lsn(control["Minimum recovery ending location"]) <= lsn
    replay(tools, sample, data, wal, "--target-lsn", format_lsn(previous))

    shutil.copy(sample.wal / name, wal / name)
    replay(tools, sample, data, wal)
    sample.assert_recovered(data)


@pytest.mark.parametrize("rmgr, info, status, cause", [
    (140, 0x00, 2, "the record at {} belongs to an extension's resource manager, id 140"),
    (15, 0x70, 1, "Sequence/0x70 record at {}: PostgreSQL"),
])
def test_a_record_that_cannot_be_redone_is_never_skipped(release, sample, data, wal, tools, rmgr,
                                                         info, status, cause):
    lsn, _ = middle_record(release, sample)
    with edit_record(wal, lsn, sample.segment_size) as record:
        record.rmgr, record.info = rmgr, info
    for options in ["-n"], []:
        message = replay(tools, sample, data, wal, *options, status=status).stderr
        assert cause.format(format_lsn(lsn)) in message
    assert parse_lsn(release.controldata(data)["Minimum recovery ending location"]) <= lsn


def test_a_lost_status_file_is_named_before_replay_makes_it_anew(sample, data, wal, tools):
    (data / "pg_xact/0000").unlink()
    assert re.search("warning: .*pg_xact/0000.* rolled back",
                     replay(tools, sample, data, wal).stderr)


def test_redo_builds_on_no_bad_or_missing_page(release, clusters, tools, scratch):
    def script(server, _):
        server.sql("UPDATE pg_class SET relname = relname WHERE relname = 'pg_am'")

    cluster = clusters.create(scratch / "new", checksums=True, settings={"full_page_writes": "off"})
    workload = record_workload(release, cluster, scratch / "workload", script)
    text = release.waldump("-p", workload.wal, "-s", workload.start_lsn,
                           "-e", workload.end_lsn, "-r", "Heap").stdout
    relation, block = re.search(r"UPDATE.*?rel 1663/(\d+/\d+) blk (\d+)", text).groups()

    data = workload.copy_base(scratch / "damaged")
    flip(data / "base" / relation, int(block) * PAGE_SIZE + 8000)
    message = tools.walreplay(*workload.replay_arguments(data), status=1).stderr
    assert f'{relation}", block {block}: bad checksum' in message
    assert "warning: full_page_writes was off" in message

    data = workload.copy_base(scratch / "incomplete")
    (data / "base" / relation).unlink()
    message = tools.walreplay(*workload.replay_arguments(data), status=1).stderr
    assert f'{relation}", which is missing or blank' in message


def test_a_dry_run_writes_nothing_and_tells_what_a_real_one_does(release, sample, data, wal, tools):
    before = snapshot(data)
    planned = json.loads(replay(tools, sample, data, wal, "-n", "--json").stdout)
    assert snapshot(data) == before
    result = replay(tools, sample, data, wal, "--json", "-P")
    done = json.loads(result.stdout)
    assert re.match(r"at \w+/\w+, committed .*, \d+ MB/s, \d+:\d\d:\d\d left\n", result.stderr)
    assert (planned.pop("outcome"), done.pop("outcome")) == ("would_replay", "replayed")
    assert planned | {"seconds": 0} == done | {"seconds": 0}

    lines = release.waldump("-p", wal, "-s", sample.start_lsn, status=1).stdout
    assert done["records"] == lines.count("\n")
    assert done["last_record_lsn"] == sample.end_lsn
    assert done["end_lsn"] == release.controldata(sample.recovered)[
        "Minimum recovery ending location"]

    after = snapshot(data)
    assert json.loads(replay(tools, sample, data, wal, "--json").stdout)["outcome"] == \
        "already_there"
    assert snapshot(data) == after


def test_ctrl_c_stops_cleanly_and_says_how_to_go_on(release, sample, data, tools, scratch):
    # The fetch of the eighth segment holds replay up until the signal has been sent.
    held, go = sorted(sample.wal.iterdir())[7].name, scratch / "go"
    command = (f"while [ %f = {held} ] && [ ! -e {go} ]; do sleep 0.01; done;"
               f" cp {sample.wal}/%f %p 2>/dev/null")
    mapping = f"{sample.tablespace}={make_directory(scratch / 'data-tablespace')}"
    arguments = ["-D", data, "--restore-command", command, "-T", mapping, "-N", "-P", "-j", "1"]
    with subprocess.Popen([tools.walreplay.path, *arguments], stderr=subprocess.PIPE,
                          text=True) as process:
        assert process.stderr.readline().startswith("at ")
        process.send_signal(signal.SIGINT)
        go.touch()
        assert "interrupted; run the same command again" in process.stderr.read()
    assert process.returncode == 2
    assert release.controldata(data)["Database cluster state"] == "shut down in recovery"
    tools.walreplay(*arguments)
    sample.assert_recovered(data)


def test_many_relations_need_few_open_files(release, clusters, tools, scratch):
    count = int(os.environ.get("WALKIT_RELATIONS", 600))

    def script(server, _):
        server.sql("SELECT format('CREATE TABLE t%s AS SELECT 1', n)"
                   f" FROM generate_series(1, {count}) n \\gexec")

    workload = record_workload(release, clusters.create(scratch / "new"), scratch / "work", script)
    data = workload.copy_base(scratch / "data")
    run(["prlimit", "--nofile=128", tools.walreplay.path, *workload.replay_arguments(data),
         "--memory", "16MB"])
    workload.assert_recovered(data)
