"""The server reads from a script the values that were stored, where its own text would not do."""

from random import Random

import pytest

from harness import Server
from harness.typed_values import json_path

PATHS = ["($ * 2).abs() + 1", "$[($ + 1).floor()]", "(exists($.a)).type()", "(-1).abs()",
         "(!($ > 1)).type()", "(($ > 1) is unknown).type()", '$ ? (($ like_regex "a").a == 1)',
         "$ ? (exists((-@).a))", "$.a.datetime().type()"]


def test_stored_values_come_back(release, clusters, tools, scratch):
    chance = Random(release.major)
    paths = PATHS + [json_path(chance) for _ in range(300)]
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("""CREATE CAST (jsonpath AS bytea) WITHOUT FUNCTION;
            CREATE TABLE paths (path jsonpath, list jsonpath[]);
            CREATE TABLE names AS SELECT oid::regproc a, oid::regoper b
                FROM (SELECT oid FROM pg_proc UNION SELECT oid FROM pg_operator) objects;
            CREATE TABLE trees AS SELECT 1 AS id, ev_action FROM pg_rewrite LIMIT 1;
            INSERT INTO paths VALUES """ + ", ".join(f"($${path} $$)" for path in (
                " " + path for path in paths)) + "; UPDATE paths SET list = ARRAY[path]")

        def script(table, *options, status=0):
            return tools.walrows("-D", data, "-t", table, "--format=sql", "--into", f"{table}_2",
                                 *options, status=status)

        for table, stored in ("paths", "path::bytea, list[1]::bytea"), ("names", "a::oid, b::oid"):
            server.client("psql", "-Xq", input=script(table).stdout)
            assert (server.sql(f"SELECT {stored} FROM {table}_2").split()
                    == server.sql(f"SELECT {stored} FROM {table}").split())
        assert "in column b, an overloaded" in script("names").stderr
        refused = script("trees", status=2)
        assert refused.stdout == "" and "column ev_action cannot be loaded" in refused.stderr
        server.client("psql", "-Xq", input=script("trees", "--columns=id").stdout)


@pytest.mark.one_release
@pytest.mark.since(18)
def test_a_not_null_constraint_that_is_not_valid_is_left_out(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("""CREATE TABLE t (a int NOT NULL, b int); INSERT INTO t VALUES (1, NULL);
                      ALTER TABLE t ADD CONSTRAINT later NOT NULL b NOT VALID""")
        server.client("psql", "-Xq", input=tools.walrows(
            "-D", data, "-t", "t", "--format=sql", "--into", "again").stdout)
        assert server.sql("""TABLE again; SELECT attname FROM pg_attribute
            WHERE attrelid = 'again'::regclass AND attnum > 0 AND attnotnull""") == "1|\na"
