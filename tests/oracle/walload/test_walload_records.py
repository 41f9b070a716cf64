"""walload logs what the server's COPY logs, and writes the pages that replaying it builds."""

import os
import random

import pytest

from harness import Server, assert_same_logged_files, copy_tree, give_to_server
from walload_support import copy_text, ignores_map_references, load, records, tuples, write_input

WIDE = "a int, b char(1500)"
MIXED = "a smallint, b text, c bigint, d varchar(40), e char(3), f int"
MIXES = int(os.environ.get("WALKIT_LOAD_MIXES", 10))
# Each file's number of rows, and whether they are frozen.
SCENARIOS = {
    "a": [(12, True)],
    "b": [(6, False), (6, True)],
    "c": [(5, True), (1, False), (6, True)],
    "d": [(3, True), (1, False), (8, True)],
    # From release 16 the server has spare pages after the first file, and goes on in the last.
    "spare": [(331, True), (0, False), (2, False), (6, True)],
    "spare_before_map": [(334, False), (1, True), (3, True), (1, False)],
}


def mixed_rows(chooser, count):
    longest = chooser.choice((5, 150, 900))
    return [[None if chooser.random() < 0.1 else value for value in (
        chooser.randint(-999, 999), "é\t" * chooser.randint(0, longest // 3),
        chooser.getrandbits(60), "v" * chooser.randint(0, 40), "c", number)]
        for number in range(count)]


def make_cases(release):
    cases = {name: (WIDE, [([(n, "x") for n in range(count)], frozen) for count, frozen in files])
             for name, files in SCENARIOS.items()}
    chooser = random.Random(release.major)
    for number in range(MIXES):
        cases[f"mix{number}"] = (MIXED, [
            (mixed_rows(chooser, chooser.choice((0, 1, 7, 300, 1000, 2500))),
             chooser.random() < 0.6) for _ in range(chooser.randint(2, 4))])
    return cases


def without_map_references(found):
    return [(manager, text.split(", blkref")[0]) if "flags: 0x01" in text or "flags: 0x03" in text
            else (manager, lengths, text) for manager, lengths, text in found]


def test_scratch_loads_log_what_copy_logs_and_replay_to_the_same_files(
        release, clusters, tools, scratch):
    data = clusters.create(scratch / "server")
    server_start = release.controldata(data)["Latest checkpoint location"]
    empty = scratch / "empty"
    tools.walload("--init", empty, "--pg-version", release.major, "-N")
    control = release.controldata(give_to_server(empty))
    assert (control["Database cluster state"], control["wal_level setting"],
            control["Data page checksum version"]) == ("shut down", "replica", "0")

    cases = make_cases(release)
    server_files = {}
    with Server(release, data) as server:
        for name, (columns, files) in cases.items():
            copies = "".join(
                f"COPY {name} FROM '{write_input(scratch / f'{name}.{number}', copy_text(rows))}' "
                f"(FREEZE {frozen});" for number, (rows, frozen) in enumerate(files))
            server_files[name] = data / server.sql(
                f"CREATE TABLE {name} ({columns}); BEGIN; TRUNCATE {name}; {copies} COMMIT;"
                f"SELECT pg_relation_filepath('{name}')")

    for name, (columns, files) in cases.items():
        loaded = copy_tree(empty, scratch / "loaded")
        inputs = [word for number, (_, frozen) in enumerate(files)
                  for word in ("--freeze" if frozen else "--no-freeze",
                               scratch / f"{name}.{number}")]
        tools.walload("-D", loaded, "--columns", columns, "-N", *inputs)
        heap = loaded / "base/5/16384"
        ours = records(release, loaded, control["Latest checkpoint location"], heap)
        theirs = [record for record in records(release, data, server_start, server_files[name])
                  if record[0] == "Heap2"]
        if ignores_map_references(release):
            ours, theirs = without_map_references(ours), without_map_references(theirs)
        assert ours == theirs, name
        assert tuples(heap) == tuples(server_files[name]), name
        assert ours or name not in SCENARIOS

        replayed = copy_tree(empty, scratch / "replayed")
        tools.walreplay("-D", replayed, "-p", loaded / "pg_wal", "-N")
        assert_same_logged_files(loaded, replayed, checksums=False)
        loaded.rename(scratch / f"loaded-{name}")
        replayed.rename(scratch / f"replayed-{name}")


def test_appending_to_an_all_visible_page_logs_what_copy_logs(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", checksums=True, settings={"wal_level": "logical"})
    rows = write_input(scratch / "rows", copy_text((n, "x") for n in range(9)))
    with Server(release, data) as server:
        script = """CREATE TABLE {0} ({1}); INSERT INTO {0} VALUES (1, 'a'), (2, 'b');
                    VACUUM FREEZE {0}; SELECT pg_relation_filepath('{0}')"""
        ours, theirs = (data / server.sql(script.format(name, WIDE)) for name in ("ours", "theirs"))
    start = release.controldata(data)["Latest checkpoint location"]
    load(tools, data, "ours", rows)
    with Server(release, data) as server:
        server.sql(f"COPY theirs FROM '{rows}'")

    def inserts(path):
        found = [record for record in records(release, data, start, path) if record[0] == "Heap2"]
        if ignores_map_references(release):
            return [record[2].split(", blkref")[0] for record in found]
        return found

    assert "0x09" in str(inserts(ours)[0])  # ALL_VISIBLE_CLEARED and CONTAINS_NEW_TUPLE.
    assert inserts(ours) == inserts(theirs)


@pytest.mark.parametrize("mode", [[], ["--single-row"]])
def test_the_map_is_touched_once_for_each_page(tools, scratch, mode):
    tools.walload("--init", scratch / "data", "--pg-version", 18, "-N")
    rows = copy_text((n,) for n in range(22600))  # 226 of them fill a page.
    report = tools.walload("-D", scratch / "data", "--columns", "a int", "-Nv", "--freeze", *mode,
                           "-", input=rows).stdout
    assert "22600 rows into 1663/5/16384: 100 pages" in report
    assert "visibility map updates: 100\n" in report
    log = tools.waldump("-p", scratch / "data/pg_wal", "000000010000000000000001",
                        status=None).stdout
    assert log.count("desc: VISIBLE") == 100
    assert log.count("desc: INSERT") == (22600 if mode else 0)


def test_the_number_of_threads_changes_no_byte(tools, scratch):
    tools.walload("--init", scratch / "empty", "--pg-version", 18, "-N")
    rows = write_input(scratch / "rows", copy_text(mixed_rows(random.Random(1), 40000)))
    for jobs in (1, 7):
        data = copy_tree(scratch / "empty", scratch / f"jobs{jobs}")
        tools.walload("-D", data, "--columns", MIXED, "-N", "-j", jobs, "--freeze", rows)
    assert_same_logged_files(scratch / "jobs1", scratch / "jobs7", checksums=False)
