"""The names and the DDL that waldump -D finds, against what the server said at the time."""

import random
import shutil

import pytest

from ddl_history import NAMES, STEPS, ddl_history, parse_names
from harness import Server, copy_tree, format_lsn, parse_lsn
from waldump_support import flip_byte, json_lines, segments_in


@pytest.fixture
def history(release, clusters, release_scratch):
    return ddl_history(release, clusters, release_scratch)


def references(result):
    """LSN, file and name of each block reference."""
    return [(parse_lsn(record["lsn"]), tuple(block["relation"].values()), block["name"])
            for record in json_lines(result) for block in record["blocks"]]


def start_of(history, kind):
    """A data directory, and the first step that follows it."""
    if kind == "stopped":
        return history.workload.base, STEPS
    after_backup = STEPS[[step.name for step in STEPS].index("commit prepared"):]
    return history.online_backup if kind == "online" else history.smeared_backup, after_backup


@pytest.mark.parametrize("kind", ["stopped", "online", "smeared"])
def test_names_and_ddl_follow_each_step(history, tools, kind):
    directory, steps = start_of(history, kind)
    first = format_lsn(history.outcomes[steps[0].name].start)
    arguments = ["-p", history.workload.wal, "-D", directory, "-s", first, "--json"]
    result = tools.waldump(*arguments)
    assert "warning" not in result.stderr
    found = references(result)
    assert [reference for reference in found if reference[2] is None] == []
    transactions = json_lines(tools.waldump(*arguments, "--transactions"))

    compared = 0
    for step in steps:
        outcome = history.outcomes[step.name]
        for lsn, file, name in found:
            if outcome.end <= lsn < outcome.touched:
                assert name == outcome.names[file], step.name
                compared += 1
        ddl = [tuple(change.values()) for transaction in transactions
               if outcome.start <= parse_lsn(transaction["last_lsn"]) < outcome.end
               for change in transaction["ddl"]]
        # What a transaction did before a backup may be gone from a page that was copied late.
        if (kind, step.name) != ("smeared", "commit prepared"):
            assert ddl == step.ddl, step.name
    assert compared > 2 * len(steps)


@pytest.mark.parametrize("map_is_late", [False, True])
def test_a_backup_may_miss_both_files_of_a_rewritten_catalog(history, tools, scratch, map_is_late):
    backup = copy_tree(history.online_backup, scratch / "backup")
    for (_, database, number), name in history.outcomes["grant"].names.items():
        if name in ("shop.pg_catalog.pg_class", "shop.pg_catalog.pg_namespace"):
            (backup / f"base/{database}/{number}").write_bytes(b"")
            if map_is_late:
                shutil.copy(history.files_after_rewrite / f"{database}/pg_filenode.map",
                            backup / f"base/{database}")
    outcome = history.outcomes["roll back"]
    result = tools.waldump("-p", history.workload.wal, "-D", backup, "--json",
                           "-s", format_lsn(outcome.end), "-e", format_lsn(outcome.touched))
    found = {file: name for _, file, name in references(result)}
    assert len(found) >= 3
    assert found == {file: outcome.names[file] for file in found}
    assert result.stderr == ""


@pytest.mark.one_release
def test_an_empty_catalog_that_is_rewritten_is_not_missing(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    base = copy_tree(data, scratch / "base")
    with Server(release, data) as server:
        server.sql("VACUUM FULL pg_inherits, pg_enum; CREATE TABLE t AS SELECT 7 AS n")
    assert "warning" not in tools.waldump("-D", base, "-p", data, "--transactions").stderr
    changes = json_lines(tools.walrows("--changes", "-D", base, "-p", data, "--json"))
    assert [change["new"] for change in changes] == [{"n": "7"}]


def test_new_files_have_the_name_that_they_are_committed_with(history, tools):
    found = references(tools.waldump("-p", history.workload.wal, "-D", history.workload.base,
                                     "--json"))
    for step, before in [("rewrite", "commit prepared"), ("rewrite catalogs", "grant")]:
        outcome = history.outcomes[step]
        written = {(file, name) for lsn, file, name in found if outcome.start <= lsn < outcome.end
                   and file in outcome.names and file not in history.outcomes[before].names}
        assert len(written) >= 2
        assert written == {(file, outcome.names[file]) for file, _ in written}
    rolled_back = history.outcomes["roll back"]
    assert "shop.public.ghost" in {name for lsn, _, name in found
                                   if rolled_back.start <= lsn < rolled_back.end}


def test_a_later_directory_gives_only_names_that_the_file_has_had(history, tools):
    arguments = ["-p", history.workload.wal, "-D", history.workload.primary, "--json"]
    found = references(tools.waldump(*arguments))
    for step in STEPS:
        outcome = history.outcomes[step.name]
        for lsn, file, name in found:
            if outcome.end <= lsn < outcome.touched and name is not None:
                assert name in {it.names.get(file) for it in history.outcomes.values()}, step.name
    drops = [change["name"] for line in json_lines(tools.waldump(*arguments, "--transactions"))
             for change in line["ddl"] if change["action"] == "DROP"]
    assert 'shop."Sales.2".invoices' in drops


@pytest.mark.parametrize("name", ["everything", "random"])
def test_every_file_of_a_workload_has_the_servers_name(release, workloads, tools, scratch, name):
    workload = workloads(name)
    with Server(release, workload.copy_primary(scratch / "data")) as server:
        expected = {file: name.replace('"', "") for file, name
                    in parse_names(server.sql(NAMES).split("\n")).items()}
    rows = json_lines(tools.waldump("-p", workload.wal, "-D", workload.base, "--stats=relation",
                                    "--top=100000", "--json"))
    found = {tuple(row["relation"].values()): row["name"] for row in rows if row.get("relation")}
    assert [file for file, name in found.items() if name is None] == []
    assert len(found.keys() & expected.keys()) > 30
    assert {file: name for file, name in found.items() if file in expected} == {
        file: name for file, name in expected.items() if file in found}


@pytest.mark.one_release
def test_no_name_is_given_beyond_a_gap(history, tools, scratch):
    wal = copy_tree(history.workload.wal, scratch / "wal")
    segments_in(wal)[1].unlink()
    result = tools.waldump("-p", wal, "-D", history.workload.base, "--json",
                           "-s", format_lsn(history.outcomes["rename"].start))
    assert {name for _, _, name in references(result)} == {None}
    assert segments_in(history.workload.wal)[1].name in result.stderr


@pytest.mark.one_release
def test_a_damaged_catalog_page_is_named_unless_the_wal_replaces_it(history, tools, scratch):
    backup = copy_tree(history.online_backup, scratch / "backup")
    first = history.outcomes["commit prepared"]
    files = {name: file for file, name in first.names.items()}
    arguments = ["-p", history.workload.wal, "-D", backup, "--json", "-s", format_lsn(first.start)]
    intact = tools.waldump(*arguments)
    pg_class = files["shop.pg_catalog.pg_class"]
    path = backup / "base" / str(pg_class[1]) / str(pg_class[2])
    imaged = {block["block"] for record in json_lines(intact) for block in record["blocks"]
              if tuple(block["relation"].values()) == pg_class and block["fork"] == "main"}
    high_byte_of_special = 17

    flip_byte(path, min(imaged) * 8192 + high_byte_of_special)
    repaired = tools.waldump(*arguments)
    assert references(repaired) == references(intact)
    assert "block" not in repaired.stderr

    untouched = min(set(range(path.stat().st_size // 8192)) - imaged)
    flip_byte(path, untouched * 8192 + high_byte_of_special)
    assert f'"{path}", block {untouched}' in tools.waldump(*arguments).stderr


@pytest.mark.one_release
def test_any_bytes_in_a_catalog_give_a_result(history, tools, scratch):
    backup = copy_tree(history.online_backup, scratch / "backup")
    files = {name: file for file, name in history.outcomes["prepare"].names.items()}
    paths = [backup / "base/{1}/{2}".format(*files[f"shop.pg_catalog.{name}"])
             for name in ("pg_class", "pg_namespace")] + [backup / "global/1262"]
    chance = random.Random(1)
    warned = 0
    for path in paths * 8:
        intact = path.read_bytes()
        content = bytearray(intact)
        for _ in range(len(content) // 200):
            content[chance.randrange(len(content))] = chance.randrange(256)
        path.write_bytes(content)
        result = tools.waldump("-p", history.workload.wal, "-D", backup, "--transactions",
                               "-s", format_lsn(history.outcomes["commit prepared"].start),
                               "-e", format_lsn(history.outcomes["template"].start))
        assert "commit" in result.stdout.lower()
        warned += str(path) in result.stderr
        path.write_bytes(intact)
    assert warned >= 8
