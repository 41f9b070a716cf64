"""What the first release promised still holds. Nothing ever leaves the lists in released/."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from golden.fixture import unpack_fixture
from harness import copy_tree, format_lsn, make_directory, parse_lsn, record_workload, run
from harness.crafting import edit_record

pytestmark = pytest.mark.one_release

# No WAL that is read here has these, so only their documentation is held.
UNLOGGED_TYPES = {"CommitTs/SETTS", "XLOG/END_OF_RECOVERY", "XLOG/OVERWRITE_CONTRECORD"}


def released(name):
    lines = (Path(__file__).with_name("released") / name).read_text().splitlines()
    assert len(lines) > 20
    return lines


def released_fields(name):
    return {(place, field) for line in released(name) for place, fields in [line.split(":")]
            for field in fields.split()}


def test_every_released_symbol_is_exported(tools):
    listing = run(["nm", "--dynamic", "--defined-only", "--demangle",
                   tools.build / "lib/libwal.so.1"]).stdout
    exported = {line.split(maxsplit=2)[2] for line in listing.splitlines()}
    assert [name for name in released("symbols.txt") if f"{name}@@WAL_1" not in exported] == []


def test_every_released_flag_keeps_its_letter_and_its_value(tools):
    offered = set()
    for tool in tools.NAMES:
        for letter, name, value in re.findall(r"^  (?:(-., )|    )(--[-\w]+)(\[=|=|)",
                                              tools[tool]("--help").stdout, re.M):
            offered |= {f"{tool} {letter}{name}{value}", f"{tool} {name}{value}"}
    assert [flag for flag in released("flags.txt") if flag not in offered] == []


def collect_fields(place, value, fields):
    if isinstance(value, list):
        for element in value:
            collect_fields(place, element, fields)
    elif isinstance(value, dict):
        for name, member in value.items():
            fields[place].add(name)
            collect_fields(f"{place}.{name}", member, fields)


def record_examples(printed):
    """One record of each type and length, as some fields depend on the content."""
    return map(json.loads, {found[1]: found[0] for found in re.finditer(
        r'\{"lsn".*?("rmgr".*?),"image_bytes".*', printed)}.values())


def test_records_have_their_released_fields(workloads, tools, scratch):
    """The fixtures add the types and the fields that only older releases log."""
    fields = defaultdict(set)
    older = [unpack_fixture(name, make_directory(scratch / name)).folder / "wal"
             for name in ("13.23", "16.14", "18.6")]
    for wal in (workloads("everything").wal, *older):
        for record in record_examples(tools.waldump("-p", wal, "--json").stdout):
            fields[f"{record['rmgr']}/{record['type'].removesuffix('+INIT')}"] |= set(
                record["fields"])
            for name, value in record["fields"].items():
                collect_fields(re.sub("_on_(commit|abort)$", "", name), value, fields)
    wanted = released_fields("record_fields.txt")
    assert sorted({kind for kind, _ in wanted} - set(fields) - UNLOGGED_TYPES) == []
    assert sorted((kind, field) for kind, field in wanted
                  if kind in fields and field not in fields[kind]) == []


def test_the_manual_keeps_the_released_fields_of_every_record_type():
    manual = (Path(__file__).parents[2] / "docs/json-records.md").read_text()
    documented = {(f"{section.split()[0]}/{name}", field)
                  for section in manual.split("\n## ")[1:]
                  for types, fields in re.findall(r"^\| (.*) \| (.*) \|$", section, re.M)
                  for name in types.split(", ") for field in re.findall(r"`(\w+)`", fields)}
    assert {pair for pair in released_fields("record_fields.txt") if "/" in pair[0]} <= documented


@pytest.fixture
def rare(release, clusters, scratch):
    """A rename, a change with an origin, and a record that contradicts its image or its type."""
    cluster = clusters.create(scratch / "new", settings={
        "wal_consistency_checking": "heap", "full_page_writes": "off"})
    work = record_workload(release, cluster, scratch / "rare", lambda server, _: server.sql("""
        CREATE TABLE old (word text); CREATE TABLE gone (); ALTER TABLE old RENAME TO new;
        DROP TABLE gone; SELECT pg_replication_origin_create('afar');
        SELECT pg_switch_wal(); SELECT pg_replication_origin_session_setup('afar');
        INSERT INTO new VALUES ('first'), ('second')"""))
    insert = parse_lsn(re.findall(r"lsn: (\S+), .*desc: INSERT ", release.waldump(
        "-p", work.wal, "-s", work.start_lsn, "-e", work.end_lsn).stdout)[-1])
    contradicted, malformed = (copy_tree(work.wal, scratch / name) for name in "ab")
    with edit_record(contradicted, insert, work.segment_size) as record:
        record.body[record.body.rindex(b"second")] = ord("S")
    with edit_record(malformed, insert, work.segment_size) as record:
        record.info = 0x20  # An update, without the data of one.
    return [("records", "waldump", "-p", malformed, "-s", format_lsn(insert)),
            ("transactions", "waldump", "-p", work.wal, "-D", work.base, "--transactions"),
            ("replay", "walreplay", "-D", work.copy_base(scratch / "rare-data"), "-N",
             "-p", contradicted, "--check-images")]


def test_the_tools_print_their_released_json_fields(workloads, rare, tools, scratch):
    work = workloads("random")
    holed = copy_tree(work.wal, scratch / "holed")
    sorted(holed.iterdir())[1].unlink()
    data = work.copy_base(scratch / "data")
    dump, named = ["waldump", "-p", work.wal], ["-D", work.base]
    commands = {
        "records": ["waldump", "-p", workloads("everything").wal, "-r", "Heap", "-n", 30000],
        "named_records": [*dump, *named, "-n", 100],
        **{by: [*dump, *named, f"--stats={by}"]
           for by in ("rmgr", "record", "relation", "xid", "time")},
        "transactions": [*dump, *named, "--transactions"],
        "verify": ["waldump", "-p", holed, "--verify"],
        "compare": ["pagediff", work.base, work.recovered, "-p", work.wal, "-n", 1000,
                    "-R", "postgres.pg_catalog.pg_class"],
        "show": ["pagediff", "--show", "-B", 0, work.base / "global/1262"],
        "rebuild": ["walreplay", *named, "-p", work.wal, "-R", "postgres.pg_catalog.pg_class",
                    "-o", scratch / "rebuilt", "--no-sync"],
        "replay": ["walreplay", *work.replay_arguments(data), "--check-images"],
        "failure": ["walreplay", "-D", scratch / "absent"],
    }
    maps = ("show", "pagediff", "--show", "-B", 0, work.base / "global/1262_vm")
    fields = defaultdict(set)
    for name, tool, *arguments in [*((name, *words) for name, words in commands.items()), maps,
                                   *rare]:
        printed = tools[tool](*arguments, "--json", status=None).stdout
        for line in map(json.loads, printed.splitlines()):
            kind = line["type"] if tool == "pagediff" else line["kind"] if name == "verify" else ""
            collect_fields(f"{name}/{kind}" if kind else name, line, fields)
    assert sorted((place, field) for place, field in released_fields("json_fields.txt")
                  if field not in fields[place]) == []
