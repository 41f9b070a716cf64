"""Parts of a long archive: by time, by position and by shard, around gaps and over two paths."""

import gzip
import json
import os
import random
import re
import shlex
import struct
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from harness import Server, copy_tree, format_lsn, make_directory, parse_lsn, run
from harness.crafting import edit_record
from waldump_support import assert_same_text, flip_byte, json_lines, pg_waldump, segments_in

pytestmark = pytest.mark.one_release

SEGMENT_SIZE = 1 << 20
STEPS = 80
DAWN = datetime(2026, 3, 1)


def number_of(file):
    return int(file.name[16:24], 16)


def start_of(file):
    return format_lsn(number_of(file) * SEGMENT_SIZE)


def minute(step, seconds=0):
    return str(DAWN + timedelta(minutes=step, seconds=seconds))


@dataclass
class Long:
    """Step n is a segment with one commit, at minute n. One transaction lasts from 40 to 50."""

    wal: Path
    files: list
    xids: list

    def copy(self, scratch, *, without=()):
        wal = make_directory(scratch / "wal")
        for step, file in enumerate(self.files):
            if step not in without:
                os.link(file, wal / file.name)
        return wal

    def unshare(self, wal, step):
        (wal / self.files[step].name).unlink()
        return copy_tree(self.files[step], wal / self.files[step].name)


@pytest.fixture(scope="session")
def long(release, clusters, release_scratch):
    data = clusters.create(release_scratch / "long")
    steps = ["INSERT INTO t SELECT generate_series(1, 300) RETURNING txid_current() \\g /dev/null\n"
             "SELECT max(xmin::text::int) FROM t;" for _ in range(STEPS)]
    steps[38] += "CHECKPOINT;"
    steps[40] += "BEGIN; INSERT INTO u VALUES (1), (2); PREPARE TRANSACTION 'p';"
    steps[46] += "CHECKPOINT;"
    steps[50] += "COMMIT PREPARED 'p';"
    with Server(release, data) as server:
        first = server.sql("CREATE TABLE t (a int); CREATE TABLE u (a int); SELECT pg_switch_wal();"
                           "SELECT pg_walfile_name(pg_current_wal_insert_lsn())").split()[-1]
        xids = server.sql("SELECT pg_switch_wal() \\g /dev/null\n".join([*steps, ""])).split()
    files = [file for file in segments_in(data / "pg_wal") if file.name >= first][:STEPS]
    # A test cannot wait for minutes to pass.
    for lsn in re.findall(r"lsn: (\S+), prev \S+ desc: COMMIT",
                          pg_waldump(release, files[0], files[-1], "-r", "Transaction")):
        step = parse_lsn(lsn) // SEGMENT_SIZE - number_of(files[0])
        since_2000 = DAWN + timedelta(minutes=step) - datetime(2000, 1, 1)
        with edit_record(data / "pg_wal", parse_lsn(lsn), SEGMENT_SIZE) as record:
            struct.pack_into("<q", record.body, 2, since_2000 // timedelta(microseconds=1))
    return Long(data / "pg_wal", files, [int(xid) for xid in xids])


def commits(result):
    return [line["xid"] for line in json_lines(result) if line["outcome"] == "commit"]


def test_since_and_until_pass_over_gaps_outside_the_period(long, release, tools, scratch):
    wal = long.copy(scratch, without={3, 20, 21, 22, 58, 70})
    window = ["--since", minute(59, 1), "--until", minute(64)]
    lines = pg_waldump(release, long.files[59], long.files[64]).splitlines(keepends=True)
    ends = [number for number, line in enumerate(lines) if "desc: COMMIT" in line]
    assert_same_text(tools.waldump("-p", wal, *window).stdout,
                     "".join(lines[ends[0] + 1:ends[-1] + 1]))
    listed = tools.waldump("-p", wal, *window, "--transactions", "--json")
    assert commits(listed) == long.xids[60:65] and "counted from there" in listed.stderr
    assert tools.waldump("-p", wal, "--since", "2999-01-01").stdout == ""
    assert "whole" in tools.waldump("-p", wal, "--verify", *window).stdout
    for hidden in (["--since", minute(58)], ["--since", minute(60), "--until", minute(71)]):
        assert "damaged" in tools.waldump("-p", wal, *hidden, status=1).stderr
        assert "gap" in tools.waldump("-p", wal, "--verify", *hidden, status=1).stdout


def test_a_transaction_that_ends_in_the_period_is_counted_whole(long, tools, scratch):
    wal = long.copy(scratch, without={20})
    result = tools.waldump("-p", wal, "--transactions", "--json", "--since", minute(50),
                           "--until", minute(50))
    assert [[table["inserted"] for table in line["tables"]] for line in json_lines(result)] == [
        [300], [2]]
    assert result.stderr == ""


def test_since_reads_few_segments(long, minio, proxy, tools, scratch):
    for file in long.files:
        minio.put(f"long/{file.name}.gz", gzip.compress(file.read_bytes(), 1))
    tools.waldump("-p", "s3://backups/long", "--since", minute(70, 30), "--until", minute(71),
                  env=proxy.env)
    assert len({request.target for request in proxy.requests}) < STEPS / 2


def test_verify_takes_a_range(long, release, tools, scratch):
    wal = long.copy(scratch, without={10, 30})

    def verify(first, last, status=0):
        return json_lines(tools.waldump("-p", wal, "--verify", "--json", "-s", first, "-e", last,
                                        status=status))

    *_, summary = verify(start_of(long.files[11]), start_of(long.files[30]))
    assert summary["records"] == pg_waldump(release, long.files[11], long.files[29]).count("\n")
    assert summary["segments"] == 19 and "--start" in summary["limited_to"]
    for first, last in ((start_of(long.files[10]), start_of(long.files[20])),
                        (start_of(long.files[11]), start_of(long.files[31])),
                        ("0/28", start_of(long.files[5])), (start_of(long.files[70]), "1/0")):
        assert [line["fault"] for line in verify(first, last, 1) if "fault" in line] == ["gap"]


def test_a_start_before_the_oldest_segment_is_trouble_and_no_damage(long, tools, scratch):
    message = tools.waldump("-p", long.copy(scratch), "-s", "0/28", status=2).stderr
    assert f"oldest segment is {long.files[0].name}" in message


@pytest.mark.parametrize("gap", [1, 3, 31])
def test_a_restore_command_is_asked_beyond_a_gap(long, tools, scratch, gap):
    wal = long.copy(scratch, without={*range(5, 5 + gap), *range(6 + gap, STEPS)})
    fetch = ["--restore-command", f"cp {wal}/%f %p", "-s", start_of(long.files[0])]
    assert "valid WAL goes on" in tools.waldump(*fetch, "-q", status=1).stderr
    assert f"gap in {long.files[5].name}" in tools.waldump(*fetch, "--verify", status=1).stdout
    assert "in 5 segments" in tools.waldump(*fetch, "--verify", "-e",
                                            start_of(long.files[5])).stdout


@pytest.mark.parametrize("seed", range(6))
def test_shards_add_up_to_one_run(long, tools, scratch, seed):
    chance = random.Random(seed)
    edges = [step for step, file in enumerate(long.files) if number_of(file) % 32 in (31, 0)]
    victims = chance.sample(edges, min(seed, 3)) + chance.sample(range(1, 25), min(seed, 1))
    wal = long.copy(scratch)
    for step in victims:
        file = long.unshare(wal, step)
        chance.choice([Path.unlink, lambda it: it.write_bytes(bytes(SEGMENT_SIZE)),
                       lambda it: flip_byte(it, 9000), lambda it: os.truncate(it, 9000),
                       lambda it: flip_byte(it, 48)])(file)
    command = [tools.waldump.path, "-p", wal, "--verify", "--json"]
    one = json_lines(run(command, status=min(seed, 1)))
    shared = run(["parallel", "--will-cite", f"{shlex.join(map(str, command))} --shard {{}}/3",
                  ":::", 1, 2, 3], env={"PARALLEL_HOME": str(scratch)}, status=None)
    lines = [json.loads(line) for line in shared.stdout.splitlines()]
    summaries = [line for line in lines if line["kind"] == "summary"]
    assert len(summaries) == 3 and all(summary["records"] for summary in summaries)
    assert shared.returncode == sum(not summary["whole"] for summary in summaries)
    for field in ("records", "segments", "faults"):
        assert sum(summary[field] for summary in summaries) == one[-1][field], field
    assert (sorted(str(line) for line in lines if line["kind"] == "fault")
            == sorted(str(line) for line in one if line["kind"] == "fault"))


@pytest.mark.parametrize("typed", ["0/3", "4/3", "2", "a/b", "1/"])
def test_a_shard_that_does_not_exist_is_refused(long, tools, typed):
    assert "K/N" in tools.waldump("-p", long.wal, "--verify", "--shard", typed, status=2).stderr


def test_paths_add_up_in_any_order(long, release, tools, scratch):
    archive = long.copy(scratch, without=range(6, STEPS))
    recent = make_directory(scratch / "recent")
    for file in long.files[4:9]:
        copy_tree(file, recent / file.name)
    # As a base backup has its last segment, and as a standby has one in a recycled file.
    content = long.files[4].read_bytes()
    (recent / long.files[4].name).write_bytes(content[:9000].ljust(SEGMENT_SIZE, b"\0"))
    (recent / long.files[5].name).write_bytes(long.files[5].read_bytes()[:9000] + content[9000:])
    text = pg_waldump(release, long.files[0], long.files[8])
    for first, second in ((archive, recent), (recent, archive)):
        assert_same_text(tools.waldump("-p", first, "-p", second).stdout, text)
        assert "9 segments" in tools.waldump("-p", first, "-p", second, "--verify").stdout
    empty = make_directory(scratch / "empty")
    assert f'"{empty}" holds no WAL' in tools.waldump("-p", archive, "-p", empty, "-q").stderr
    copy_tree(long.files[5], recent / long.files[5].name)
    flip_byte(recent / long.files[5].name, 1000)
    assert "conflicting" in tools.waldump("-p", archive, "-p", recent, status=1).stderr


def test_walreplay_takes_several_paths(workloads, tools, scratch):
    workload = workloads("random")
    folders = [make_directory(scratch / name) for name in ("even", "odd")]
    for number, file in enumerate(segments_in(workload.wal)):
        copy_tree(file, folders[number % 2] / file.name)
    data = workload.copy_base(scratch / "data")
    tools.walreplay("-D", data, "-N", "-p", folders[0], "-p", folders[1])
    workload.assert_recovered(data)


def test_filters_add_up_except_under_the_name_pg_waldump(long, release, tools, scratch):
    span = [long.files[0], long.files[41]]
    lines = pg_waldump(release, *span).splitlines(keepends=True)
    t, u = dict.fromkeys(re.findall(r"desc: INSERT.* rel 1663/(\d+/\d+) ", "".join(lines)))

    def matching(pattern):
        return "".join(line for line in lines if re.search(pattern, line))

    filters = ["-R", f"base/{t}", "-R", f"1663/{u}", "-B", 0, "-B", 2]
    assert_same_text(tools.waldump(*span, *filters).stdout, matching(rf"/({t}|{u}) blk [02]\b"))
    assert_same_text(tools.waldump(*span, "-x", long.xids[1], "-x", long.xids[3]).stdout,
                     matching(rf"tx: +({long.xids[1]}|{long.xids[3]}),"))
    link = scratch / "pg_waldump"
    link.symlink_to(tools.waldump.path)
    repeated = ["-p", scratch, "-p", long.wal, "-x", long.xids[1], "-x", long.xids[3],
                *(file.name for file in span)]
    assert_same_text(run([link, *repeated], status=None).stdout, pg_waldump(release, *repeated))


def test_verify_fails_on_what_would_stop_a_replay(long, release, tools, scratch):
    wal = long.copy(scratch, without=range(3, STEPS))
    text = pg_waldump(release, long.files[1], "-r", "Heap")
    lsn = parse_lsn(re.findall(r"lsn: (\S+),", text)[5])
    for rmgr, info, status, words in ((10, 0x50, 1, "bad_record"), (2, 0xF0, 1, "no such record"),
                                      (140, 0, 2, "extension")):
        if rmgr == 140 and release.major < 15:
            status, words = 1, "invalid resource manager"
        long.unshare(wal, 1)
        with edit_record(wal, lsn, SEGMENT_SIZE) as record:
            record.rmgr, record.info = rmgr, info
        result = tools.waldump("-p", wal, "--verify", status=status)
        assert words in result.stdout + result.stderr


def test_a_blank_first_page_is_not_called_empty(long, tools, scratch):
    lone = scratch / long.files[5].name
    lone.write_bytes(bytes(8192) + long.files[5].read_bytes()[8192:])
    follows = format_lsn(parse_lsn(start_of(lone)) + 8192)
    assert re.search(f"first page .* is blank.* follows from {follows}",
                     tools.waldump("-p", scratch, "--verify", status=2).stderr)
    assert "rmgr" in tools.waldump("-p", lone, "-p", long.files[6], "-s", follows).stdout
    lone.write_bytes(bytes(SEGMENT_SIZE))
    assert "are empty" in tools.waldump("-p", scratch, status=2).stderr
