"""The limits on nesting that docs/limits.md states, beside what the server itself takes."""

import pytest

from harness import Server
from rows_support import copy_out
from walload_support import load, prepare

pytestmark = pytest.mark.one_release

DEEPEST = """
CREATE FUNCTION deepest(opening text, core text, closing text, type text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE levels int := 0;
BEGIN
    FOR bit IN REVERSE 17..0 LOOP
        BEGIN
            EXECUTE format('SELECT %L::%s::text', repeat(opening, levels + (1 << bit)) || core
                                                  || repeat(closing, levels + (1 << bit)), type);
            levels := levels + (1 << bit);
        EXCEPTION WHEN program_limit_exceeded OR syntax_error OR internal_error THEN END;
    END LOOP;
    levels := levels - levels / 50;  -- The next statement may have a little less stack.
    RETURN repeat(opening, levels) || core || repeat(closing, levels);
END $$;
"""


def assert_printed_and_loaded(release, tools, data, table):
    """walrows prints what the server does, and walload makes the same rows of that."""
    with Server(release, data) as server:
        server.sql(f"CREATE TABLE again (LIKE {table})")
        expected = copy_out(server, table)
    assert tools.walrows("-D", data, "-d", "postgres", "-t", table).stdout == expected
    load(tools, data, "again", "-", input=expected)
    with Server(release, data) as server:
        assert copy_out(server, "again") == expected
    return expected


def test_values_as_deep_as_the_servers_stack_allows(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, DEEPEST + """
        CREATE TABLE t AS SELECT deepest('[', '1', ']', 'jsonb')::jsonb list,
            deepest('{"a":', '1', '}', 'jsonb')::jsonb object,
            deepest('[', '1', ']', 'json')::json plain,
            deepest('{', '1', '}', 'int[]')::int[] matrix;
        CREATE TABLE paths AS SELECT deepest('$[', '1', ']', 'jsonpath')::jsonpath""")
    *deep, matrix = assert_printed_and_loaded(release, tools, data, "t").split("\t")
    assert min(map(len, deep)) > 5000 and matrix == "{{{{{{1}}}}}}\n"
    with Server(release, data) as server:
        paths = copy_out(server, "paths")
        server.sql("CREATE TABLE deeper (list jsonb, matrix int[])")
    assert tools.walrows("-D", data, "-d", "postgres", "-t", "paths").stdout == paths
    assert len(paths) > 3000

    assert "6 dimensions" in load(tools, data, "deeper", "-", input="1\t{{{{{{{1}}}}}}}\n",
                                  status=2).stderr
    beyond = "[" * 200_000 + "]" * 200_000
    load(tools, data, "deeper", "-", input=f"{beyond}\t{{}}\n")
    assert prepare(release, data, "SELECT list FROM deeper") == beyond


def test_composites_in_arrays_in_composites(release, clusters, tools, scratch):
    """Each level doubles the quotes of those inside, so the text ends the nesting."""
    data = clusters.create(scratch / "data")
    types, values = "CREATE TYPE c0 AS (a text);", ["ROW('a b')::c0"]
    for level in range(1, 9):
        types += f"CREATE TYPE c{level} AS (a c{level - 1}[]);"
        values.append(f"ROW(ARRAY[{values[-1]}])::c{level}")
    prepare(release, data, f"{types} CREATE TABLE t AS SELECT {values[-1]} v")
    assert len(assert_printed_and_loaded(release, tools, data, "t")) > 2**17


def test_a_thousand_levels_of_types(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, """
        CREATE DOMAIN d1 AS int;
        DO $$ BEGIN FOR n IN 2..1001 LOOP
            EXECUTE format('CREATE DOMAIN d%s AS d%s', n, n - 1);
        END LOOP; END $$;
        CREATE TABLE t AS SELECT 7::d1000 v; CREATE TABLE beyond AS SELECT 7::d1001 v""",
            max_locks_per_transaction=1024)
    assert assert_printed_and_loaded(release, tools, data, "t") == "7\n"
    assert "more than 1000 levels" in tools.walrows("-D", data, "-d", "postgres", "-t", "beyond",
                                                    status=2).stderr


def test_long_expressions_and_numbers(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, "".join(
        f"CREATE TABLE {name} (n numeric, sum numeric GENERATED ALWAYS AS ({value}) STORED);"
        for name, value in (("long", "n" + " + n" * 1999), ("longer", "n" + " + n" * 2000),
                            ("square", "n * n"))), max_stack_depth="4MB")
    load(tools, data, "long", "--columns", "n", "-", input="3\n")
    assert "more than 4000 deep" in load(tools, data, "longer", "--columns", "n", "-", input="3\n",
                                         status=2).stderr
    load(tools, data, "square", "--columns", "n", "-", input="7" * 4000)
    assert "up to 4000 characters" in load(tools, data, "square", "--columns", "n", "-",
                                           input="7" * 4001, status=2).stderr
    assert prepare(release, data, "SELECT sum FROM long; SELECT sum = n * n FROM square") == (
        "6000\nt")
