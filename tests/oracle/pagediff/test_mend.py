"""After pagediff --mend, a server finds the rows that the cluster had before the harm."""

import json
import os
import random
import shutil

import pytest

from backup_history import HARMS, dumped_rows, record_backup_history
from harness import Server, copy_tree
from harness.compare import snapshot
from harness.faults import FAULTS, run_faulty, sample_steps
from pagediff_support import PAGE, flip, forget_commit, item_position, overwrite, read_page

TRIALS = int(os.environ.get("WALKIT_HARM_TRIALS", 3))


@pytest.fixture(scope="module")
def history(clusters, release_scratch):
    return record_backup_history(clusters, release_scratch / "backup-history", False)


def sources(history):
    return "--from", history.backup, "-p", history.archive


def mend(tools, data, *options, status=0):
    """What was mended, as (path, first block, blocks, cause)."""
    output = tools.pagediff("--mend", "-N", "--json", data, *options, status=status).stdout
    return [(line["path"], line["block"], line["blocks"], line["cause"])
            for line in map(json.loads, output.splitlines()) if line["type"] == "mended"]


def rows_of(history, data):
    with Server(history.release, data) as server:
        return dumped_rows(server)


def test_a_harmed_file_is_mended(release, history, tools, scratch):
    chooser = random.Random(int(os.environ.get("WALKIT_SEED", release.major)))
    trials = [(history.paths["accounts"], "older file"),
              *((history.random_path(chooser), chooser.choice(HARMS)) for _ in range(TRIALS))]
    for path, how in trials:
        data = copy_tree(history.cluster, scratch / "data")
        history.harm(data, path, how, chooser)
        # Nothing contradicts an older page of a table without indexes, so one has to ask.
        if not mend(tools, data, *sources(history)) and path in history.paths.values():
            mend(tools, data, *sources(history), "-R", path)
        assert rows_of(history, data) == history.rows, (path, how)
        shutil.rmtree(data)


@pytest.mark.one_release
def test_a_lost_database_comes_back(history, tools, scratch):
    data = copy_tree(history.cluster, scratch / "data")
    shutil.rmtree((data / history.paths["accounts"]).parent)
    output = tools.pagediff("--mend", "-N", data, *sources(history), status=1).stdout
    assert "fleeting is unlogged" in output and "\n1 finding in 1 relation" in output
    with Server(history.release, data) as server:
        server.sql("TRUNCATE fleeting")
    assert rows_of(history, data) == history.rows


@pytest.mark.one_release
def test_only_the_bad_page_changes_and_its_bytes_are_kept(clusters, release_scratch, tools,
                                                          scratch):
    history = record_backup_history(clusters, release_scratch / "summed-history", True)
    data, path = copy_tree(history.cluster, scratch / "data"), history.paths["accounts"]
    assert mend(tools, data, *sources(history)) == []
    flip(data / path, item_position(data / path, 3, 20) + 30, 1)
    harmed, before = read_page(data / path, 3), snapshot(data)
    expected = [(path, 3, 1, "damaged")]
    assert mend(tools, data, *sources(history), "--dry-run", status=1) == expected
    assert snapshot(data) == before
    assert mend(tools, data, *sources(history)) == expected
    saved = f"pagediff_saved/1/{path}.at-3"
    assert (data / saved).read_bytes() == harmed
    assert {name for name, digest in snapshot(data).items()
            if digest and before.get(name) != digest} == {path, saved}
    assert (data / path).stat().st_uid == data.stat().st_uid
    history.release.run("pg_checksums", "--check", data)
    assert rows_of(history, data) == history.rows


def test_a_lagging_archive_is_refused(history, tools, scratch):
    data = copy_tree(history.cluster, scratch / "data")
    overwrite(data / history.paths["accounts"], 0, bytes(PAGE))
    archive = copy_tree(history.archive, scratch / "archive")
    for segment in sorted(archive.glob("?" * 24))[-2:]:
        segment.unlink()
    before = snapshot(data)
    error = tools.pagediff("--mend", data, "--from", history.backup, "-p", archive, status=2).stderr
    assert "nothing was mended, because the WAL must lead unbroken" in error
    assert snapshot(data) == before


@pytest.mark.one_release
def test_the_wrong_history_or_backup_is_refused(release, history, clusters, tools, scratch):
    def refusal(data, backup):
        overwrite(data / history.paths["cold"], 0, b"\xff" * 100)
        before = snapshot(data)
        error = tools.pagediff("--mend", data, "--from", backup, "-p", history.archive, status=2)
        assert snapshot(data) == before
        return error.stderr

    # A copy that went its own way on the same timeline, past where the backup ends.
    twin = copy_tree(history.older, scratch / "twin")
    with Server(release, twin) as server:
        server.sql("UPDATE cold SET note = 'twin'; SELECT pg_switch_wal();" * 8)
    refusal(twin, history.backup)
    assert "nothing was mended" in refusal(copy_tree(history.older, scratch / "older"),
                                           history.backup)
    data = copy_tree(history.cluster, scratch / "data")
    assert "the very same folder" in refusal(data, data)
    assert "another cluster" in refusal(data, clusters.create(scratch / "other", segment_mb=16))


@pytest.mark.one_release
def test_what_the_backup_lacks_too_is_left_and_reported(history, tools, scratch):
    data = copy_tree(history.cluster, scratch / "data")
    backup = copy_tree(history.backup, scratch / "backup")
    (backup / "backup_manifest").unlink()
    for root in (data, backup):
        (root / history.paths["diary"]).unlink()
        overwrite(root / history.paths["made_1"], PAGE, b"\xff" * 100)
    before = snapshot(data)
    output = tools.pagediff("--mend", data, "--from", backup, "-p", history.archive,
                            status=1).stdout
    assert "the backup lacks the files of postgres.public.diary" in output
    assert "block 1 was left: the backup's copy is damaged too" in output
    assert snapshot(data) == before


@pytest.mark.one_release
def test_a_page_that_may_be_right_is_replaced_only_when_named(history, tools, scratch):
    data, path = copy_tree(history.cluster, scratch / "data"), history.paths["diary"]
    flip(data / path, item_position(data / path, 2, 1) + 30, 1)
    flip(data / path, item_position(data / path, 5, 1) + 30, 1)
    assert mend(tools, data, *sources(history), "-R", "diary") == []
    assert mend(tools, data, *sources(history), "-R", "diary", "-B", 5, "-B", 2) == [
        (path, 2, 1, "as asked"), (path, 5, 1, "as asked")]
    assert rows_of(history, data) == history.rows
    (data / path).unlink()
    assert "has no block 2" in tools.pagediff("--mend", data, *sources(history), "-R", "diary",
                                              "-B", 2, status=2).stderr
    assert not (data / path).exists()


@pytest.mark.one_release
def test_a_lost_commit_is_not_forgotten_once_a_page_is_mended(history, tools, scratch):
    data = copy_tree(history.cluster, scratch / "data")
    diary = data / history.paths["diary"]
    xmin = read_page(diary, 0)[item_position(diary, 0, 1):][:4]
    forget_commit(data, int.from_bytes(xmin, "little"))
    overwrite(data / history.paths["cold"], PAGE, b"\xff" * 100)
    assert {run[0] for run in mend(tools, data, *sources(history))} == {
        history.paths["cold"], "pg_xact/0000"}
    assert (data / "pg_xact/0000").read_bytes() == (history.cluster / "pg_xact/0000").read_bytes()


def test_without_a_backup_an_image_in_the_wal_serves(history, tools, scratch):
    data, path = copy_tree(history.cluster, scratch / "data"), history.paths["accounts"]
    for block in (0, 5):
        overwrite(data / path, block * PAGE, b"\xff" * 100)
    assert [run[:3] for run in mend(tools, data, "-p", history.archive)] == [
        (path, 0, 1), (path, 5, 1)]
    assert rows_of(history, data) == history.rows
    (data / path).unlink()
    assert mend(tools, data, "-p", history.archive, status=1) == []
    assert not (data / path).exists()


@pytest.mark.one_release
def test_a_cluster_that_crashed_is_mended_and_then_recovers(release, history, tools, scratch):
    data = copy_tree(history.cluster, scratch / "data")
    with Server(release, data) as server:
        server.sql("UPDATE cold SET note = 'last' WHERE id < 5")
        rows = dumped_rows(server)
        server.crash()
    (data / history.paths["cold"]).unlink()
    assert {run[0] for run in mend(tools, data, *sources(history))} == {history.paths["cold"]}
    assert rows_of(history, data) == rows


@pytest.mark.one_release
def test_after_a_fault_at_any_step_a_second_run_finishes(history, tools, scratch):
    harmed = copy_tree(history.cluster, scratch / "harmed")
    (harmed / history.paths["diary"]).unlink()
    overwrite(harmed / history.paths["cold"], PAGE, b"\xff" * 100)
    files = [history.paths[name] for name in ("diary", "cold")]
    arguments = ("--mend", scratch / "data", *sources(history), "-R", "diary", "-R", "cold", "-j1")

    def contents(data):
        return [(data / name).read_bytes() if (data / name).exists() else None for name in files]

    data = copy_tree(harmed, scratch / "data")
    steps = run_faulty(tools, "pagediff", *arguments).steps
    old, new = contents(harmed), contents(data)
    assert rows_of(history, data) == history.rows
    first = next(number for number, step in enumerate(steps) if "pagediff_saved" in step)
    chosen = sample_steps(steps[first:], int(os.environ.get("WALKIT_MEND_FAULTS", 12)), 1)
    for number, step in enumerate(chosen):
        shutil.rmtree(data)
        copy_tree(harmed, data)
        fault = FAULTS[number % len(FAULTS)]
        run_faulty(tools, "pagediff", *arguments, fault=fault, step=first + step, seed=number)
        assert all(now in states for now, *states in zip(contents(data), old, new)), (fault, step)
        if contents(data)[1] == new[1]:
            saved = data / f"pagediff_saved/1/{files[1]}.at-1"
            assert saved.read_bytes() == old[1][PAGE:2 * PAGE], (fault, step)
        tools.pagediff(*arguments, "-N")
        assert contents(data) == new, (fault, step)
