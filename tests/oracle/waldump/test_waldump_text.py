"""waldump prints what each release's pg_waldump prints."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import Server, copy_tree, format_lsn, make_directory, parse_lsn, run
from harness.crafting import edit_record
from harness.release import link_written_segments
from waldump_support import assert_same_text, json_lines, on_terminal, pg_waldump, segments_in

RECORD = re.compile(r"^rmgr: (\S+) +len \(rec/tot\): +(\d+)/ *(\d+), tx: +(\d+), "
                    r"lsn: (\S+), prev (\S+), desc: (\S+)", re.MULTILINE)


def whole(workload):
    """All of the WAL but the last record, so that pg_waldump need not look for a further file."""
    return ["-p", workload.wal, "-s", workload.start_lsn, "-e", workload.end_lsn]


def compare(release, tools, *arguments, env=None):
    theirs = pg_waldump(release, *arguments, env=env)
    assert_same_text(tools.waldump(*arguments, env=env).stdout, theirs)
    return theirs


@pytest.mark.parametrize("options", ["", "-b", "-z", "--stats=record"])
def test_output_equals_pg_waldumps(release, workload, tools, options):
    compare(release, tools, *whole(workload), *options.split())


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/St_Johns"])
def test_times_are_in_the_local_zone(release, workloads, tools, zone):
    text = compare(release, tools, *whole(workloads("random")), "-r", "Transaction",
                   env={"TZ": zone})
    assert " UTC" not in text


def test_filters(release, workloads, tools):
    wal = whole(workloads("random"))
    heap = compare(release, tools, *wal, "--rmgr=heap")
    xid, relation, block = re.findall(r"tx: +([1-9]\d*),.* rel (\S+) blk (\d+)$", heap, re.M)[-1]
    cases = [["-x", xid], ["-n", 1], ["--limit=2500", "-j1"], ["-r", "Btree", "-n", 700, "-b"],
             ["-z", "-n", 9000], ["--stats=record", f"--xid={xid}"], ["--stats=rmgr", "-r", "XLOG"],
             ["-bz", "-n", 90], ["-zn90"], ["--stats=record", "-zr", "Heap"]]
    if release.major >= 15:
        cases += [["-R", relation], ["-R", relation, "-B", block, "-F", "main"], ["--fork=vm"],
                  ["-w"], ["-bw", "-r", "Heap2", "-r", "Btree"], ["-z", "--fullpage"]]
    for case in cases:
        theirs = pg_waldump(release, *wal, *(word for word in case if word != "-j1"))
        assert_same_text(tools.waldump(*wal, *case).stdout, theirs)
    for silent in (["-q"], ["-q", "-z"], ["-z", "-x", 4000000000]):
        assert tools.waldump(*wal, *silent).stdout == release.waldump(*wal, *silent).stdout
    assert tools.waldump("-r", "list").stdout == pg_waldump(release, "-r", "list")


def test_page_filters_work_on_releases_whose_pg_waldump_lacks_them(release, workloads, tools):
    wal = whole(workloads("random"))
    lines = pg_waldump(release, *wal).splitlines(keepends=True)
    assert tools.waldump(*wal, "-F", "vm").stdout == "".join(x for x in lines if " fork vm " in x)


def test_ranges(release, workloads, tools):
    workload = workloads("random")
    files = segments_in(workload.wal)
    one = compare(release, tools, files[2])
    compare(release, tools, files[2], files[3].name, "-z")
    compare(release, tools, "-p", workload.primary, files[1].name, "-n", 50)
    records = [(parse_lsn(found[4]), int(found[2])) for found in RECORD.findall(one)]
    start = records[10][0]
    crossing = next(r for r in records[20:] if r[0] % 8192 + r[1] > 8192)
    odd = next(r for r in records[20:] if r[1] % 8 and r[0] % 8192 + r[1] < 8192)
    for lsn, length in (crossing, odd):
        for end in (lsn, lsn + 1, lsn + length - 1, lsn + length, lsn + length + 24):
            compare(release, tools, "-p", workload.wal, "-s", format_lsn(start),
                    "-e", format_lsn(end))
    for inexact in (start - 1, start + 1, start // 8192 * 8192 + 8192):
        compare(release, tools, "-p", workload.wal, "-s", format_lsn(inexact), "-n", 3)


@pytest.mark.since(15)
def test_compressed_images(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", settings={"wal_consistency_checking": "heap"})
    with Server(release, data) as server:
        start = server.sql("SELECT pg_current_wal_insert_lsn()")
        methods = server.sql("SELECT unnest(enumvals) FROM pg_settings "
                             "WHERE name = 'wal_compression' EXCEPT SELECT 'on'").split()
        for method in methods:
            server.sql(f"SET wal_compression = {method}; CHECKPOINT;"
                       f"CREATE TABLE by_{method} AS SELECT generate_series(1, 9)")
        end = server.sql("SELECT pg_current_wal_insert_lsn()")
    wal = ["-p", data, "-s", start, "-e", end]
    text = compare(release, tools, *wal, "-b")
    assert "method: pglz" in text and "for WAL verification" in text
    if release.major >= 16:
        theirs = make_directory(scratch / "theirs")
        compare(release, tools, *wal)
        release.waldump(*wal, "-q", f"--save-fullpage={theirs}")
        tools.waldump(*wal, "-q", "--save-fullpage", scratch / "ours" / "pages")
        assert any(theirs.iterdir())
        run(["diff", "-r", theirs, scratch / "ours" / "pages"])
        assert "not empty" in tools.waldump(*wal, "--save-fullpage", theirs, status=2).stderr


def test_under_its_name_it_ends_as_pg_waldump_does(release, workloads, tools, scratch):
    workload = workloads("random")
    link = scratch / "pg_waldump"
    link.symlink_to(tools.waldump.path)

    def compare_ending(*arguments, **place):
        ours = run([link, *arguments], status=None, **place)
        theirs = run([release.bin / "pg_waldump", *arguments], status=None, **place)
        assert (ours.returncode, ours.stderr) == (theirs.returncode, theirs.stderr)
        assert_same_text(ours.stdout, theirs.stdout)
        return ours

    # This is how Patroni asks.
    patroni = ["-t", 1, "-s", workload.end_lsn, "-n", 2]
    data = scratch / "data"
    link_written_segments(workload.primary, make_directory(data / "pg_wal"))
    ending = compare_ending(*patroni, env={"PGDATA": str(data)})
    assert ending.returncode == 1 and "error in WAL record at" in ending.stderr
    oldest = segments_in(workload.wal)[0]
    copy_tree(oldest, make_directory(scratch / "home" / "archive") / oldest.name)
    assert compare_ending(*patroni, env={"PGDATA": str(data)}, cwd=scratch / "home") == ending
    # A segment made ahead of need changes nothing, though it may stop pg_waldump.
    last = segments_in(data / "pg_wal")[-1]
    last.with_name(f"{int(last.name, 16) + 1:024X}").write_bytes(bytes(workload.segment_size))
    for directory in (data, workload.primary):
        assert run([link, *patroni], status=1, env={"PGDATA": str(directory)}) == ending
    assert tools.waldump(*patroni, "-p", workload.primary).stderr == ""
    assert compare_ending(*whole(workload), "-n", 5).returncode == 0
    compare_ending("-p", workload.wal, "-s", format_lsn(parse_lsn(workload.end_lsn) + 200))

    wal = copy_tree(workload.wal, scratch / "wal")
    victim = segments_in(wal)[2]
    sound = victim.read_bytes()
    page = 40 * 8192
    for damaged in (sound[:page + 100] + b"?" * 8000 + sound[page + 8100:],
                    sound[:page] + bytes(8192) + sound[page + 8192:],
                    sound[:page] + sound[page - 8192:page] + sound[page + 8192:],
                    sound[:page]):
        victim.write_bytes(damaged)
        assert compare_ending(victim, "-z").returncode == 1


def test_records_that_no_stock_server_writes(release, workloads, tools, scratch):
    workload = workloads("random")
    first = segments_in(workload.wal)[1]
    segment = copy_tree(first, scratch / first.name)
    inserts = [parse_lsn(found[4]) for found in RECORD.findall(pg_waldump(release, first))
               if found[6] == "INSERT_LEAF" and parse_lsn(found[4]) % 8192 + int(found[2]) < 8192]
    with edit_record(scratch, inserts[0], workload.segment_size) as record:
        record.info = 0xF0
    if release.major >= 15:
        with edit_record(scratch, inserts[1], workload.segment_size) as record:
            record.rmgr, record.info = 200, 0x30
        assert "rmid: 200" in compare(release, tools, segment, "-r", "custom200")
    assert "UNKNOWN (f0)" in compare(release, tools, segment)
    for statistics in ("-z", "--stats=record"):
        compare(release, tools, segment, statistics)

    count = tools.waldump(segment).stdout.count("\n")
    with edit_record(scratch, inserts[2], workload.segment_size) as record:
        record.info = 0x30  # A split, without the data of one.
    result = tools.waldump(segment, status=1)
    assert result.stdout.count("\n") == count and format_lsn(inserts[2]) in result.stderr
    lines = json_lines(tools.waldump(segment, "--json", status=1))
    assert [parse_lsn(line["lsn"]) for line in lines if "malformed" in line] == [inserts[2]]


@pytest.mark.one_release
def test_users_text_is_escaped_only_on_a_terminal(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        start = server.sql("SELECT pg_current_wal_insert_lsn()")
        server.sql("SELECT pg_logical_emit_message(true, E'\\x1b[2J', ''),"
                   "pg_create_restore_point(E'\\x1b[2J')")
    assert "\x1b[2J" in compare(release, tools, "-p", data, "-s", start)
    shown = on_terminal(tools.waldump, "-p", data, "-s", start)
    assert "\x1b" not in shown and "RESTORE_POINT \\x1B[2J" in shown


def test_json_agrees_with_the_servers_text(release, workloads, tools):
    wal = whole(workloads("everything")) + ["-n", 40000]
    theirs = [(rmgr, int(total) - int(rest), int(total), int(xid), parse_lsn(lsn), parse_lsn(prev),
               name) for rmgr, rest, total, xid, lsn, prev, name
              in RECORD.findall(pg_waldump(release, *wal))]
    ours = [(r["rmgr"], r["image_bytes"], r["bytes"], r["xid"], parse_lsn(r["lsn"]),
             parse_lsn(r["prev_lsn"]), r["type"])
            for r in json_lines(tools.waldump(*wal, "--json"))]
    assert ours == theirs

    table = re.findall(r"^(\w+)/(\S+) +(\d+) \(.*?\) +\d+ \(.*?\) +(\d+) \(.*?\) +(\d+) ",
                       pg_waldump(release, *wal, "--stats=record"), re.MULTILINE)
    assert table == [
        (r["rmgr"], r["type"], str(r["records"]), str(r["image_bytes"]), str(r["bytes"]))
        for r in json_lines(tools.waldump(*wal, "--stats=record", "--json"))]


@pytest.mark.one_release
def test_a_closed_pipe_ends_it_quietly(workloads, tools):
    wal = workloads("random").wal
    result = run(["sh", "-c", '"$0" -p "$1" | head -1', tools.waldump.path, wal])
    assert result.stdout.startswith("rmgr: ") and result.stderr == ""


@pytest.mark.one_release
def test_follow_prints_what_a_running_server_writes(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        start = server.sql("SELECT pg_current_wal_insert_lsn()")
        with subprocess.Popen([tools.waldump.path, "-f", "-p", data, "-s", start], text=True,
                              env={"TZ": "UTC"}, stdout=subprocess.PIPE) as follower:
            lines = []
            try:
                for name in ("first", "second", "third"):
                    server.sql(f"CREATE TABLE {name} AS SELECT generate_series(1, 20000);"
                               f"SELECT pg_create_restore_point('{name}'), pg_switch_wal()")
                    while not lines or f"RESTORE_POINT {name}" not in lines[-1]:
                        lines.append(follower.stdout.readline())
                        assert lines[-1]
            finally:
                follower.send_signal(signal.SIGINT)
            follower.stdout.read()
        assert follower.returncode == 0
    assert_same_text("".join(lines), pg_waldump(release, "-p", data, "-s", start, "-n", len(lines)))


@pytest.mark.one_release
@pytest.mark.parametrize("arguments, message", [
    ("-B 3", "requires option -R"), ("-r heap3", "does not exist"), ("-R shop.orders", "needs -D"),
    ("-t 7", "timeline 7"), ("-s 5/0", "could not find a valid record after 5/0"),
    ("-s 0/20 -e 0/10", "before --start"), ("--stats=size", "size"), ("-F data", "main, fsm"),
    ("0000000100000005000000AA", "is not in"), ("--verify -x 5", "--xid"),
])
def test_mistakes_are_named(workloads, tools, arguments, message):
    result = tools.waldump("-p", workloads("random").wal, *arguments.split(), status=2)
    assert message in result.stderr and result.stdout == ""


def test_the_manual_lists_the_json_fields_of_each_record_type(workloads, tools):
    documented = {}
    manual = (Path(__file__).parents[3] / "docs" / "json-records.md").read_text()
    for section in manual.split("\n## ")[1:]:
        for types, fields in re.findall(r"^\| (.*) \| (.*) \|$", section, re.MULTILINE):
            for name in types.split(", "):
                documented[section.split()[0], name] = set(re.findall(r"`(\w+)`", fields))
    text = tools.waldump("-p", workloads("everything").wal, "--json").stdout
    examples = {found[1]: found[0]
                for found in re.finditer(r'\{"lsn".*?("rmgr".*?),"bytes".*', text)}
    assert len(examples) > 100
    for record in map(json.loads, examples.values()):
        assert (set(record["fields"])
                <= documented[record["rmgr"], record["type"].removesuffix("+INIT")]), record
