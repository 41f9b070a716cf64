"""walreplay --relation, against the files of a whole recovery to the same target."""

import filecmp
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from ddl_history import ddl_history
from harness import Server, copy_tree, format_lsn, make_directory, record_workload
from harness.compare import (PAGE_SIZE, as_that_minor_writes, is_free_space_map, logged_bytes,
                             snapshot)
from harness.faults import AFTER_THE_END, FAULTS, run_faulty
from harness.process import locked
from harness.workload import tablespace_of
from harness.workloads import SQL_FOLDER
from waldump_support import json_lines


@pytest.fixture
def history(release, clusters, release_scratch):
    return ddl_history(release, clusters, release_scratch)


def rebuild(tools, base, wal, name, output, *options, status=0):
    return tools.walreplay("-D", base, "-p", wal, "--relation", name, "--output", output,
                           "--no-sync", *options, status=status)


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def assert_same_relation(output, data, path, *, with_free_space=True):
    """`output` holds the files of the relation at `path` in `data`, and nothing else."""
    main = Path(path)
    expected = sorted(str(main.parent / file.name) for file in (data / main.parent).iterdir()
                      if re.fullmatch(rf"{main.name}([._].*)?", file.name))
    assert files_in(output) == expected
    for name in expected:
        if with_free_space or not is_free_space_map(name):
            found, wanted = logged_bytes(output, name), logged_bytes(data, name)
            assert as_that_minor_writes(found, wanted, name, data) == wanted, name


def test_it_equals_the_servers_recovery(release, workload, tools, scratch):
    with Server(release, workload.copy_primary(scratch / "data")) as server:
        # The largest of each access method and kind, which has seen the most.
        rows = server.sql("""
            SELECT DISTINCT ON (relam, relkind, relisshared)
                format('postgres.%I.%I', nspname, relname), pg_relation_filepath(c.oid)
            FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
            WHERE relpersistence = 'p' AND relkind IN ('r', 'i', 'S', 't') AND NOT relisshared
            ORDER BY relam, relkind, relisshared, pg_relation_size(c.oid) DESC""").split("\n")
    before = snapshot(workload.base)
    for number, row in enumerate(rows):
        name, path = row.split("|")
        output = scratch / str(number)
        rebuild(tools, workload.base, workload.wal, name, output, "--memory=16MB")
        assert_same_relation(output, workload.recovered, path,
                             with_free_space=not workload.checksums)
    assert len(rows) >= 3
    assert snapshot(workload.base) == before


def test_it_follows_rewrites_and_copies_of_the_database(history, tools, scratch):
    workload = history.workload
    data = workload.copy_base(scratch / "data")
    whole_replay = workload.replay_arguments(data)
    for step, name in [("create", "shop.sales.bills"), ("rewrite", "shop.sales.bills"),
                       ("rewrite catalogs", "shop.pg_catalog.pg_class"),
                       ("rewrite catalogs", "pg_catalog.pg_database"),
                       ("vacuum", 'shop."Sales.2".invoices'),
                       ("change twin", "twin.public.early"),
                       ("change clone", 'clone."Sales.2".invoices'),
                       ("tablespace", "shop.public.late"),
                       ("change moved", 'moved."Sales.2".invoices')]:
        outcome = history.outcomes[step]
        target = ["--target-lsn", format_lsn(outcome.touched), "--exclusive"]
        tools.walreplay(*whole_replay, *target)
        for base in [workload.base] + ([] if step == "create" else [history.online_backup]):
            output = scratch / f"{step}-{name}-{base.name}"
            summary = json.loads(
                rebuild(tools, base, workload.wal, name, output, *target, "--json").stdout)
            assert outcome.names[tuple(summary["relation"].values())] == summary["name"] == name
            assert_same_relation(output, data, Path(summary["files"][0]).relative_to(output))


@pytest.mark.one_release
def test_a_dropped_table_is_rebuilt_as_the_message_says(history, tools, scratch):
    workload = history.workload
    name = 'shop."Sales.2".invoices'
    message = rebuild(tools, workload.base, workload.wal, name, scratch / "last", status=2).stderr
    assert not (scratch / "last").exists()
    target = re.search(r"was dropped .* use (.*) to stop", message)[1].split()
    # Its first name finds it too.
    rebuild(tools, workload.base, workload.wal, "shop.sales.bills", scratch / "last", *target)
    data = workload.copy_base(scratch / "data")
    tools.walreplay(*workload.replay_arguments(data), *target)
    assert_same_relation(scratch / "last", data, files_in(scratch / "last")[0])

    rebuild(tools, workload.base, workload.wal, name, scratch / "earlier",
            "--target-lsn", format_lsn(history.outcomes["vacuum"].start), "--exclusive")
    findings = json_lines(tools.pagediff(scratch / "earlier", scratch / "last", "--json", status=1))
    assert any(finding.get("item") for finding in findings)


def test_so_is_a_table_of_a_dropped_database(history, tools, scratch):
    workload = history.workload
    arguments = [tools, workload.base, workload.wal, "twin.public.early", scratch / "out"]
    target = re.search(r"use (.*) to stop", rebuild(*arguments, status=2).stderr)[1].split()
    rebuild(*arguments, *target)
    data = workload.copy_base(scratch / "data")
    tools.walreplay(*workload.replay_arguments(data), *target)
    assert_same_relation(scratch / "out", data, files_in(scratch / "out")[0])


@pytest.mark.one_release
def test_one_block(workloads, tools, scratch):
    workload = workloads("pgbench")
    arguments = [tools, workload.base, workload.wal, "pgbench_accounts"]
    for block in random.Random(1).sample(range(1600), 4):
        output = scratch / str(block)
        rebuild(*arguments, output, "--block", block)
        [path] = files_in(output)
        page = (workload.recovered / path).read_bytes()[block * 8192:][:8192]
        assert (output / path).read_bytes() == bytes(block * 8192) + page
    assert "no block 9999" in rebuild(*arguments, scratch / "no", "-B", 9999, status=2).stderr


@pytest.mark.one_release
def test_relations_and_blocks_add_up(workloads, tools, scratch):
    workload = workloads("pgbench")
    arguments = [tools, workload.base, workload.wal, "pgbench_accounts"]
    summary = json.loads(rebuild(*arguments, scratch / "whole", "-R", "pg_database", "-R",
                                 "pgbench_tellers", "--json").stdout)
    assert [relation["name"].split(".")[-1] for relation in summary["relations"]] == [
        "pgbench_accounts", "pg_database", "pgbench_tellers"]
    paths = [os.path.relpath(relation["files"][0], scratch / "whole")
             for relation in summary["relations"]]
    for path in paths:
        assert logged_bytes(scratch / "whole", path) == logged_bytes(workload.recovered, path)

    rebuild(*arguments, scratch / "blocks", "-R", paths[0], "-B", 2, "-B", 0)
    pages = (workload.recovered / paths[0]).read_bytes()
    assert (scratch / "blocks" / paths[0]).read_bytes() == (
        pages[:PAGE_SIZE] + bytes(PAGE_SIZE) + pages[2 * PAGE_SIZE:3 * PAGE_SIZE])


@pytest.mark.one_release
def test_a_relation_over_a_gigabyte(release, clusters, tools, scratch):
    cluster = clusters.create(scratch / "new")
    with Server(release, cluster) as server:
        path = server.sql("""
            CREATE TABLE wide (id int, pad text); CREATE TABLE cut (LIKE wide);
            SELECT pg_relation_filepath('wide')""")
    os.truncate(cluster / path, (1 << 30) - 3 * PAGE_SIZE)
    workload = record_workload(release, cluster, scratch / "workload", lambda server, _: server.sql(
        (SQL_FOLDER / "block_boundary.sql").read_text()))
    arguments = [tools, workload.base, workload.wal, "wide"]
    rebuild(*arguments, scratch / "whole")
    assert files_in(scratch / "whole") == [path + end for end in ("", ".1", "_fsm", "_vm")]
    for name in path, path + ".1", path + "_vm":
        assert filecmp.cmp(scratch / "whole" / name, workload.recovered / name, shallow=False)

    rebuild(*arguments, scratch / "one", "--block", (1 << 30) // PAGE_SIZE + 1)
    page = (workload.recovered / f"{path}.1").read_bytes()[PAGE_SIZE:][:PAGE_SIZE]
    assert any(page)
    assert (scratch / "one" / f"{path}.1").read_bytes() == bytes(PAGE_SIZE) + page


@pytest.mark.one_release
def test_refusals_leave_nothing_behind(history, tools, scratch):
    workload = history.workload
    output = scratch / "out"

    def refusal(name, *options, base=workload.base, into=output, status=2):
        message = rebuild(tools, base, workload.wal, name, into, *options, status=status).stderr
        assert not output.exists()
        return message

    assert "no relation is named nothing" in refusal("nothing")
    assert "shop.pg_catalog.pg_class" in refusal("pg_class")
    assert "has no files" in refusal("1663/5/99999")
    assert "closing quote" in refusal('"late')
    assert "outside the data directory" in refusal("late", into=workload.base / "out")
    (make_directory(scratch / "full") / "kept").touch()
    assert "not an empty directory" in refusal("late", into=scratch / "full")
    assert "backup" in refusal("late", "--target-lsn", format_lsn(
        history.outcomes["prepare"].touched + 64), base=history.online_backup)

    damaged = copy_tree(history.online_backup, scratch / "damaged")
    [file] = [file for file, name in history.outcomes["prepare"].names.items()
              if name == "shop.pg_catalog.pg_proc"]
    (damaged / "base" / str(file[1]) / str(file[2])).unlink()
    assert "has no files" in refusal("shop.pg_catalog.pg_proc", base=damaged)


@pytest.mark.one_release
def test_a_fault_at_any_step_leaves_the_whole_result_or_room_for_a_rerun(history, tools, scratch):
    workload = history.workload
    output = scratch / "out"
    name = 'moved."Sales.2".invoices'
    arguments = ["-D", workload.base, "-p", workload.wal, "-R", name, "-o", output, "-j", 1]
    steps = run_faulty(tools, "walreplay", *arguments).steps
    path = files_in(output)[0]
    reruns = 0
    for step in [*range(1, len(steps) + 1), AFTER_THE_END]:
        for fault in "power", FAULTS[step % len(FAULTS)]:
            shutil.rmtree(output)
            faulty = run_faulty(tools, "walreplay", *arguments, fault=fault, step=step, seed=step)
            if not faulty.succeeded and not (output / path).exists():
                tools.walreplay(*arguments, "-N")
                reruns += 1
            elif not faulty.succeeded:
                shutil.rmtree(output / "walreplay.incomplete", ignore_errors=True)
            assert_same_relation(output, workload.recovered, path,
                                 with_free_space=not workload.checksums)
    assert reruns > len(steps)


@pytest.mark.one_release
def test_a_run_leaves_the_draft_of_a_running_one_alone(history, tools, scratch):
    workload = history.workload
    draft = make_directory(scratch / "out" / "walreplay.incomplete")
    with locked(draft.parent):
        refusal = rebuild(tools, workload.base, workload.wal, "late", draft.parent, status=2)
    assert "another walkit run" in refusal.stderr
    assert draft.exists()


@pytest.mark.one_release
def test_a_tablespace_outside_the_directory_is_read_only_if_named(history, tools, scratch):
    workload = history.workload
    data = workload.copy_base(scratch / "data")
    tools.walreplay(*workload.replay_arguments(data), "--exclusive",
                    "--target-lsn", format_lsn(history.outcomes["change moved"].start))
    arguments = [tools, data, workload.wal, 'moved."Sales.2".invoices', scratch / "out"]
    assert "-T" in rebuild(*arguments, status=2).stderr
    place = tablespace_of(data)
    rebuild(*arguments, "-T", f"{place}={place}")
    assert_same_relation(scratch / "out", workload.recovered, files_in(scratch / "out")[0])


@pytest.mark.one_release
def test_an_unlogged_table_is_refused(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("CREATE UNLOGGED TABLE cache AS SELECT 1")
    message = rebuild(tools, data, data / "pg_wal", "cache", scratch / "out", status=2).stderr
    assert "postgres.public.cache is unlogged" in message
