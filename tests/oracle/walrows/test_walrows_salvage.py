"""walrows on clusters that cannot start, against the rows that the server gave before the harm."""

import random
import shutil
from types import SimpleNamespace

import pytest

from harness import Server, copy_tree, make_directory
from harness.compare import PAGE_SIZE
from rows_support import copy_out

pytestmark = pytest.mark.one_release

SETUP = """
CREATE TABLE notes (id int PRIMARY KEY, body text, secret numeric);
INSERT INTO notes SELECT g, CASE WHEN g % 100 = 0 THEN (SELECT string_agg(md5(g || ':' || h), '')
    FROM generate_series(1, 300) h) ELSE 'note ' || g END, g / 4.0 FROM generate_series(1, 2000) g;
CREATE TABLE altered AS SELECT g AS id, 'was ' || g AS old FROM generate_series(1, 3) g;
ALTER TABLE altered ADD added int DEFAULT 7;
CHECKPOINT;
"""


@pytest.fixture(scope="session")
def wreck(release, clusters, release_scratch):
    """A crashed cluster, whose last changes are only in its WAL, and the same one stopped."""
    home = make_directory(release_scratch / "wreck")
    data = clusters.create(home / "stopped", checksums=True)
    with Server(release, data) as server:
        server.sql(SETUP)
        dead = copy_out(server, "(SELECT * FROM notes WHERE id IN (7, 300))")
        paths = server.sql("""SELECT pg_relation_filepath(unnest(ARRAY[oid, reltoastrelid]))
                              FROM pg_class WHERE relname = 'notes'""").split()
        rows = copy_out(server, "(SELECT * FROM notes WHERE id NOT IN (7, 300))")
        server.sql("""DELETE FROM notes WHERE id IN (7, 300);
                      ALTER TABLE altered DROP old, DROP added""")
        server.crash()
    copy_tree(data, home / "crashed")
    with Server(release, data):
        pass
    return SimpleNamespace(stopped=data, crashed=home / "crashed", rows=rows, dead=dead,
                           heap=paths[0], toast=paths[1])


def ruin(path, block):
    with path.open("r+b") as file:
        file.seek(block * PAGE_SIZE)
        file.write(random.Random(block).randbytes(PAGE_SIZE))


def salvage(tools, data, refused_with=1):
    refusal = tools.walrows("-D", data, "-t", "notes", status=refused_with)
    result = tools.walrows("-D", data, "-t", "notes", "--salvage", status=1)
    return result, refusal


def test_a_healthy_cluster_needs_no_assumption(wreck, tools):
    result = tools.walrows("-D", wreck.crashed, "-t", "notes", "--salvage")
    assert (result.stdout, result.stderr) == (wreck.rows, "")


def test_without_pg_control_the_wal_gives_the_start(wreck, tools, scratch):
    data = copy_tree(wreck.crashed, scratch / "data")
    (data / "global" / "pg_control").unlink()
    result, _ = salvage(tools, data, refused_with=2)
    assert result.stdout == wreck.rows
    assert "with checksums, and the last checkpoint in pg_wal" in result.stderr


def test_without_pg_control_wal_or_pg_xact(wreck, tools, scratch):
    data = copy_tree(wreck.stopped, scratch / "data")
    for name in "pg_wal", "pg_xact":
        shutil.rmtree(data / name)
    (data / "global" / "pg_control").write_bytes(bytes(100))
    result, _ = salvage(tools, data, refused_with=None)
    assert result.stdout == wreck.rows
    assert "without replaying" in result.stderr and "pg_xact/0000" in result.stderr


@pytest.mark.parametrize("state", ["crashed", "stopped"])
def test_lost_pg_xact(wreck, tools, scratch, state):
    data = copy_tree(getattr(wreck, state), scratch / "data")
    (data / "pg_xact" / "0000").unlink()
    result, refusal = salvage(tools, data)
    assert result.stdout == wreck.rows
    assert '"pg_xact/0000" is missing' in refusal.stderr and "assumed" in result.stderr


def test_ruined_heap_and_toast_pages_cost_only_their_rows(wreck, tools, scratch):
    data = copy_tree(wreck.stopped, scratch / "data")
    ruin(data / wreck.heap, 3)
    ruin(data / wreck.toast, 10)
    result, refusal = salvage(tools, data)
    assert "block 3" in refusal.stderr and "--salvage" in refusal.stderr
    taken, all_rows = result.stdout.splitlines(), wreck.rows.splitlines()
    assert taken == [row for row in all_rows if row in set(taken)]
    assert 100 < len(all_rows) - len(taken) < 200
    assert "block 3" in result.stderr and "lacks" in result.stderr and "1 page" in result.stderr
    tools.walrows("-D", data, "-t", "notes", "-o", scratch / "out", status=1)
    assert list((scratch / "out").iterdir()) == []


def test_a_zeroed_page_is_reported(wreck, tools, scratch):
    data = copy_tree(wreck.stopped, scratch / "data")
    with (data / wreck.heap).open("r+b") as file:
        file.seek(2 * PAGE_SIZE)
        file.write(bytes(2 * PAGE_SIZE))
    assert "2 pages of zeros from block 2 on" in tools.walrows(
        "-D", data, "-t", "notes", "--salvage", status=1).stderr


def test_ruined_catalogs(wreck, tools, scratch):
    data = copy_tree(wreck.stopped, scratch / "data")
    database = (data / wreck.heap).parent
    ruin(data / "global" / "1262", 0)
    ruin(database / "2615", 0)
    (database / "pg_filenode.map").unlink()
    result, _ = salvage(tools, data)
    assert result.stdout == wreck.rows

    (database / "1249").write_bytes(b"")
    assert "--types" in tools.walrows("-D", data, "-t", "notes", "--salvage", status=1).stderr
    assert tools.walrows("-D", data, "-t", "notes", "--salvage", "--types", "int, text, numeric",
                         status=1).stdout == wreck.rows


def test_a_bare_file(wreck, tools):
    bare = ["--salvage", "--types", "int, text, numeric", wreck.stopped / wreck.heap]
    result = tools.walrows(*bare, "--toast", wreck.stopped / wreck.toast, status=1)
    assert result.stdout == wreck.rows and "assumed" in result.stderr
    assert "skipped 19 rows" in tools.walrows(*bare, status=1).stderr
    wrong = tools.walrows("--types", "bigint, uuid", wreck.stopped / wreck.heap, status=1)
    assert wrong.stdout == "" and "3 columns" in wrong.stderr


def test_dead_rows_and_dropped_columns(wreck, tools):
    assert tools.walrows("-D", wreck.crashed, "-t", "notes", "--deleted").stdout == wreck.dead
    assert tools.walrows("-D", wreck.crashed, "-t", "altered", "--dropped-columns", "--header"
                         ).stdout == "id\told\tadded\n1\twas 1\t7\n2\twas 2\t7\n3\twas 3\t7\n"
    assert "another length" in tools.walrows("-D", wreck.crashed, "-t", "altered", "--types", "int",
                                             "--dropped-columns", status=2).stderr
