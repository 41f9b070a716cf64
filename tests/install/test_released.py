"""What the first release promised still holds. The lists in released/ never change."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from harness import copy_tree, run

pytestmark = pytest.mark.one_release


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


def test_records_have_their_released_fields(workloads, tools):
    printed = tools.waldump("-p", workloads("everything").wal, "--json").stdout
    # One record of each type and length, as some fields depend on the content.
    examples = {found[1]: found[0]
                for found in re.finditer(r'\{"lsn".*?("rmgr".*?),"image_bytes".*', printed)}
    fields = defaultdict(set)
    for record in map(json.loads, examples.values()):
        fields[f"{record['rmgr']}/{record['type'].removesuffix('+INIT')}"] |= set(record["fields"])
    wanted = released_fields("record_fields.txt")
    assert len({kind for kind, _ in wanted} & set(fields)) > 70
    assert sorted((kind, field) for kind, field in wanted
                  if kind in fields and field not in fields[kind]) == []


def test_the_tools_print_their_released_json_fields(workloads, tools, scratch):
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
    fields = defaultdict(set)
    for name, (tool, *arguments) in commands.items():
        printed = tools[tool](*arguments, "--json", status=None).stdout
        for line in map(json.loads, printed.splitlines()):
            kind = line["type"] if tool == "pagediff" else line["kind"] if name == "verify" else ""
            collect_fields(f"{name}/{kind}" if kind else name, line, fields)
    assert sorted((place, field) for place, field in released_fields("json_fields.txt")
                  if field not in fields[place]) == []
