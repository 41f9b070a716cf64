"""Every tool takes a typed name to the same relation."""

import re
from types import SimpleNamespace

import pytest

from harness import Server, copy_tree, make_directory

pytestmark = pytest.mark.one_release

BEFORE = r"""
CREATE TABLE domains AS SELECT 1 AS a;  -- information_schema has a view of this name.
CREATE VIEW seen AS SELECT 1;
CREATE TABLE parts (a int) PARTITION BY LIST (a);
CREATE TABLE part PARTITION OF parts DEFAULT;
CREATE TABLE old_parts (a int) PARTITION BY LIST (a);
CREATE TABLE old_part PARTITION OF old_parts DEFAULT;
INSERT INTO old_parts VALUES (8);
CREATE TABLE both_have (a int); CREATE SCHEMA attic; CREATE TABLE moved (a int);
CREATE DATABASE other; CREATE DATABASE gone;
\c other
CREATE TABLE both_have (a int); CREATE TABLE elsewhere (a int);
\c gone
CREATE TABLE lost AS SELECT 9 AS a;
"""
LATER = r"""
INSERT INTO domains VALUES (2); INSERT INTO parts VALUES (3); INSERT INTO both_have VALUES (4);
ALTER TABLE moved SET SCHEMA attic; CREATE TABLE moved (a int);
CREATE TABLE new (a int) PARTITION BY LIST (a);
CREATE TABLE middle PARTITION OF new DEFAULT PARTITION BY LIST (a);
CREATE TABLE newer PARTITION OF middle DEFAULT; INSERT INTO new VALUES (6);
UPDATE old_parts SET a = a; DROP TABLE old_parts; DROP DATABASE gone;
\c other
VACUUM FULL elsewhere; INSERT INTO both_have VALUES (5);
"""


@pytest.fixture(scope="module")
def named(release, clusters, release_scratch):
    home = make_directory(release_scratch / "typed-names")
    data = clusters.create(home / "data")
    with Server(release, data) as server:
        server.sql(BEFORE)
    before = copy_tree(data, home / "before")
    with Server(release, data) as server:
        server.sql(LATER)
        files = {name: server.sql(f"SELECT pg_relation_filepath('{name}')")
                 for name in ("domains", "part")}
    return SimpleNamespace(data=data, before=before, files=files,
                           source=["-D", before, "-p", data / "pg_wal"])


def searches(named, tools, scratch):
    """For each tool, a function of a name and the status that is expected."""
    data = copy_tree(named.data, scratch / "loaded")
    outputs = (scratch / str(number) for number in range(99))
    return [
        lambda name, status: tools.walrows(*named.source, "-t", name, status=status),
        lambda name, status: tools.walrows("--changes", *named.source, "-t", name, status=status),
        lambda name, status: tools.waldump(*named.source, "-R", name, status=status),
        lambda name, status: tools.walreplay(*named.source, "-R", name, "--output", next(outputs),
                                             status=status),
        lambda name, status: tools.walload("-D", data, "-t", name, "-", input="7\n", status=status)]


def test_the_tools_agree(named, tools, scratch):
    for search in searches(named, tools, scratch):
        for name in "DOMAINS", "other.public.both_have", "./" + named.files["domains"]:
            search(name, 0)
        assert "no relation is named nothing" in search("nothing", 2).stderr
        assert "other.public.both_have, postgres.public.both_have" in search("both_have", 2).stderr
        assert "postgres.attic.moved, postgres.public.moved" in search("moved", 2).stderr


def test_a_database_narrows_the_search(named, tools):
    assert tools.walrows(*named.source, "-d", "other", "-t", "both_have").stdout == "5\n"
    oid = named.files["domains"].split("/")[1]
    assert tools.walrows(*named.source, "-d", oid, "-t", "both_have").stdout == "4\n"
    lines = tools.waldump(*named.source, "-d", "other", "-R", "both_have").stdout
    assert set(re.findall(r"rel (\S+)", lines)) == {"other.public.both_have"}
    assert "no relation has the file" in tools.walrows(
        *named.source, "-d", "other", "-t", named.files["domains"], status=2).stderr
    assert "--list" in tools.walrows(*named.source, "-d", "postgres", "-t", "elsewhere",
                                     status=2).stderr


@pytest.mark.parametrize(("name", "rows"), [("old_parts", "8\n"), ("lost", "9\n")])
def test_the_target_that_is_suggested_has_the_dropped_table(named, tools, name, rows):
    refusal = tools.walrows(*named.source, "-t", name, status=2).stderr
    target = re.search(r"use (.*) to stop", refusal)[1].split()
    assert tools.walrows(*named.source, "-t", name, *target).stdout == rows


def test_relations_without_files(named, tools, scratch):
    assert "the view postgres.public.seen" in tools.walrows(
        "--changes", *named.source, "-t", "seen", status=2).stderr
    assert "name its partitions" in tools.walreplay(
        *named.source, "-R", "parts", "--output", scratch / "out", status=2).stderr
    for parent, partition in ("parts", "part"), ("old_parts", "old_part"), ("new", "newer"):
        lines = tools.waldump(*named.source, "-R", parent).stdout
        assert set(re.findall(r"rel (\S+)", lines)) == {f"postgres.public.{partition}"}
    assert named.files["part"] in tools.pagediff("-R", "parts", named.before, named.data,
                                                 status=1).stdout


def test_walrows_takes_the_options_of_the_other_tools(named, tools):
    assert tools.walrows(*named.source, "-R", "parts", "--json").stdout == '{"a":"3"}\n'


def test_a_column_is_one_name(named, tools):
    assert tools.walrows(*named.source, "-t", "domains", "-c", ' A, "a"').stdout == "1\t1\n2\t2\n"
    assert "no column b.a" in tools.walrows(*named.source, "-t", "domains", "-c", "b.a",
                                            status=2).stderr
