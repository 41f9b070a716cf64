"""Stored expressions give the server's values, and fail for the rows for which the server's do."""

import functools
import random

import pytest

from harness import Server
from walload_support import copy_text, load, prepare, write_input

INPUTS = {
    "s smallint": [0, 1, -1, 7, 32767, -32768],
    "i int": [0, 2, -1, 5, -13, 46341, 2**31 - 1, -2**31],
    "b bigint": [0, 3, -1, 2**40, 2**63 - 1, -2**63],
    "n numeric": ["0", "0.00", "2.5", "-2.5", "1e-7", "9999", "10000", "0.99995", "NaN",
                  "123456789012345678901234.5678", "-0.0003"],
    "m numeric(7,2)": ["0", "3", "-7.77", "99999.99", "0.01", "100"],
    "r real": ["0", "-0", "0.1", "2.5", "3e38", "1e-38", "NaN", "-Infinity"],
    "f float8": ["0", "0.3", "-1.5", "3.5", "1e308", "1e-308", "NaN", "Infinity",
                 "123456789.123456789"],
    "t text": ["", " a ", "ab", "Ab", "é_", "a%b", "12", "aab"],
    "v varchar(6)": ["a", "b ", "a%", "%b", "_b", "a\\%b", "%a_%", "é%"],
    "c char(4)": ["", "a", "ab", "é"],
    "e mood": ["sad", "ok", "glad"],
    "x citext": ["ab", "AB", "b"],
    "o boolean": ["t", "f"],
    "d date": ["2000-01-01", "2024-02-29", "1999-12-31", "infinity", "0044-03-15 BC"],
    "ts timestamp": ["2024-01-31 10:00", "2024-03-31 02:30", "2024-10-27 02:30:00.5", "-infinity",
                     "1999-12-31 23:59:59.999999"],
    "tz timestamptz": ["2024-03-30 01:30Z", "2024-10-27 00:30Z", "2024-10-27 01:30Z", "infinity"],
    "a int[]": ["{}", "{1}", "{{1,2},{3,4}}", "{NULL,2}"],
    "j jsonb": ["{}", "[1]", '"s"', "1.5", "true", "null", '["ab", 2]', '"ab"',
                '{"ab": null, "12": [1.0, {"é": "\\n"}]}',
                '{"": 1.50, "ab": "x\\ty", "aab": true}'],
}
# Each group is one table. A failure in one column costs the row, so risky ones are few in a group.
VALUES = [
    ["int: s + i", "bigint: b - s"], ["int: i * i", "smallint: -s"],
    ["bigint: b / i", "int: i % s"],
    ["numeric: n + m", "numeric: n - m", "numeric: n * m * i", "numeric: -n", "numeric: abs(n)",
     "numeric: round(n)", "numeric: round(n, 3)", "numeric: round(m, -2)", "float8: n", "real: b",
     "numeric: b", "text: n::text || t", "int: o::int", "text: o::text", "text: c",
     "text: i::text"],
    ["numeric: n / m", "numeric: m / 3", "numeric: n % m"], ["numeric: m / n", "numeric: i / n"],
    ["numeric(6,1): m * 1.19", "int: n"], ["real: r * r", "float8: r + f"], ["float8: f / r"],
    ["float8: f * f - 1", "float8: -f"], ["int: f", "real: f"], ["numeric: nullif(f, 'Infinity')"],
    ["numeric: nullif(r, '-Infinity')", "int: abs(i)"], ["varchar(3): t || v", "char(3): t"],
    ["text: t::varchar(2)", "char(2): v::char(1)", "int: length(t)", "int: length(c)",
     "int: octet_length(c)", "text: btrim(t) || '|' || ltrim(t) || rtrim(t)", "text: lower(t)",
     "text: coalesce(t, v, 'none')", "int: nullif(i, 2)", "int: num_nonnulls(s, t, o)",
     "text: CASE WHEN i < 0 THEN 'minus' WHEN o THEN t END", "int: cardinality(a)",
     "int: CASE e WHEN 'ok' THEN 1 WHEN 'sad' THEN 2 ELSE 3 END", "int: array_length(a, 1)",
     "text: j ->> t", "jsonb: j -> t", "boolean: j ? t", "boolean: j = '{}'",
     "text: jsonb_typeof(j)", "text[]: ARRAY[t, v, 'q\"']"],
    ["int: t::int"], ["date: d + s", "int: d - date '2000-03-01'"],
    ["timestamp: d", "date: ts", "timestamp(0): ts + interval '1 month 1 day 1.25 s'",
     "timestamp: ts - interval '13 months'", "timestamp: tz AT TIME ZONE 'Europe/Berlin'",
     "timestamptz: ts AT TIME ZONE 'Europe/Berlin'", "time: ts"],
    [f"boolean: {condition}" for condition in (
        "s < b", "i >= n", "r = f", "f > 1", "n <> m", "t < v", "c = 'a '", "c <= v", "x = 'Ab'",
        "x < 'B'", "e > 'sad'", "d <= ts", "a < '{2}'", "t LIKE v", "c NOT LIKE 'a%'",
        "v IN ('a', 'b', NULL)", "i NOT IN (2, s)", "e = ANY ('{ok,glad}')", "b BETWEEN s AND i",
        "o AND i > 0", "o OR NOT (i > 0)", "t IS NULL", "s IS DISTINCT FROM i", "o IS NOT TRUE",
        "o IS FALSE", "o IS UNKNOWN", "(t COLLATE \"C\") > 'a'",
        f"t IN ({', '.join(repr(f'{n * 7919 % 10007:x}') for n in range(600))}, 'ab')")],
    ["positive: i"],
    # Each of these uses an operand twice, which must not double the work at each level.
    [f"{kind}: {functools.reduce(lambda inner, n: shape.format(inner, n), range(60), start)}"
     for kind, shape, start in (("int", "nullif({}, {} + 3)", "i"),
                                ("int", "CASE {} WHEN 2 THEN 5 WHEN 5 THEN 2 ELSE s END", "i"),
                                ("boolean", "({}) IS DISTINCT FROM (s > {})", "o"),
                                ("boolean", "({}) = ANY (ARRAY[i > {}, s < 0])", "o"))],
    ["int: CASE i WHEN (CASE s WHEN 0 THEN 2 ELSE 5 END)::listed THEN 1 WHEN -1 THEN 2 END"],
]
# These depend on the session, so no generated column may have them.
CHECKS = ["tz + interval '1 day' > ts + interval '22.5 hours'", "tz::date <> d AND tz > ts",
          "i = 0 OR 10 / i > 1", "i::positive < 10"]


def test_expressions_give_what_the_server_gives(release, clusters, tools, scratch):
    chooser = random.Random(release.major)
    rows = [[number, *(chooser.choice([*values, None]) for values in INPUTS.values())]
            for number in range(400)]
    path = write_input(scratch / "rows", copy_text(rows))
    columns = "id int, " + ", ".join(INPUTS)
    names = ", ".join(column.split()[0] for column in columns.split(", "))
    extras = [", ".join(f"g{number} {value.split(': ', 1)[0]} GENERATED ALWAYS AS "
                        f"({value.split(': ', 1)[1]}) STORED" for number, value in enumerate(group))
              for group in VALUES] + [f"CHECK ({condition})" for condition in CHECKS]
    data = clusters.create(scratch / "data", settings={"timezone": "Europe/Berlin"})
    prepare(release, data, f"""
        CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad');
        CREATE DOMAIN positive AS int CHECK (VALUE > 0);
        CREATE DOMAIN listed AS int CHECK (VALUE IN (2, 5));
        CREATE TABLE source ({columns}); COPY source FROM '{path}';""" + "".join(f"""
        CREATE TABLE ours{number} ({columns}, {extra});
        CREATE TABLE theirs{number} ({columns}, {extra});
        DO $$ DECLARE one source; BEGIN FOR one IN TABLE source LOOP
            BEGIN INSERT INTO theirs{number} ({names}) SELECT (one).*;
            EXCEPTION WHEN data_exception OR integrity_constraint_violation
                OR feature_not_supported THEN END;
        END LOOP; END $$;""" for number, extra in enumerate(extras)))
    for number in range(len(extras)):
        result = load(tools, data, f"ours{number}", "--rejects", scratch / "rejects", path,
                      status=None)
        assert result.returncode in (0, 1), result.stderr
    with Server(release, data) as server:
        results = [server.sql("SELECT '#';".join(f"TABLE {side}{number} ORDER BY id;"
                                                 for number in range(len(extras)))).split("\n#\n")
                   for side in ("ours", "theirs")]
    for extra, ours, theirs in zip(extras, *results, strict=True):
        assert ours.splitlines() == theirs.splitlines() and ours.count("\n") > 20, extra


@pytest.mark.one_release
def test_domains_are_enforced_wherever_they_are(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, """
        CREATE DOMAIN small AS int DEFAULT 4 CONSTRAINT small CHECK (VALUE < 10);
        CREATE DOMAIN even AS small NOT NULL CONSTRAINT even CHECK (VALUE % 2 = 0);
        CREATE TYPE boxed AS (n small);
        CREATE TABLE t (a even, list even[], left_out even); CREATE TABLE hidden (b boxed)""")
    for row, cause in (("12\t{}", 'column "a", value "12": it violates the constraint "small"'),
                       ("3\t{}", 'constraint "even" of domain public.even'),
                       ("\\N\t{}", "does not allow NULL"), ("2\t{2,5}", 'column "list"'),
                       ("2\t{NULL}", "does not allow NULL")):
        assert cause in load(tools, data, "t", "--columns", "a, list", "-", input=row,
                             status=2).stderr
    assert "domains inside type public.boxed" in load(tools, data, "hidden", "-", input="(11)",
                                                      status=2).stderr
    load(tools, data, "t", "--columns", "a, list", "-", input="2\t{4,6}")
    assert prepare(release, data, "TABLE t") == "2|{4,6}|4"


@pytest.mark.one_release
def test_a_constraint_may_not_take_numbers_from_a_sequence(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, "CREATE TABLE t (id serial, a int CHECK (a < nextval('t_id_seq')))")
    assert "calls the function nextval" in load(tools, data, "t", "--columns", "a", "-", input="0",
                                                status=2).stderr
