"""Every type is stored in the bytes that the server's COPY stores, and refused where it refuses."""

import json
import os
import random
import re

import pytest

from harness import Server
from harness.scalar_values import MOMENTS, TYPES, near_miss
from walload_support import (EXTENSIONS, assert_sound, copy_text, digest_query, load, prepare,
                             tuples, wide_text, write_input)

ZONE = "Europe/Berlin"
NEAR_MISSES = int(os.environ.get("WALKIT_NEAR_MISSES", 10))


def server_copies(server, table, type_name, rows, order):
    """Gives each row a COPY of its own, and returns those that the server takes."""
    script = f"SET timezone = '{ZONE}'; SET datestyle = '{order}';" + "".join(
        f"CREATE TABLE {name} (id int, v {type_name});" for name in (table, f"our_{table}"))
    script += "CREATE TEMP TABLE tried (LIKE {0});\n".format(table) + "".join(
        f"COPY tried FROM stdin;\n{copy_text([row])}\\.\n" for row in rows)
    taken = server.client("psql", "-XqAt", input=script + "SELECT id FROM tried;").stdout.split()
    return [row for row in rows if str(row[0]) in taken]


def check_types(release, clusters, tools, scratch, types, order):
    chooser = random.Random(release.major)
    data = clusters.create(scratch / "data")
    bench = scratch / "bench"
    tools.walload("--init", bench, "--pg-version", release.major, "-N")
    options = ("--timezone", ZONE, "--datestyle", order)

    def refused_line(type_name, rows):
        """A row with too many fields at the end keeps the load from being written."""
        error = tools.walload("-D", bench, "--columns", f"id int, v {type_name}", "-N", *options,
                              "-", input=copy_text([*rows, (0, 0, 0)]), status=2).stderr
        line = int(re.search(r"line (\d+): ", error)[1])
        assert line > len(rows) or 'column "v"' in error
        return line - 1 if line <= len(rows) else None

    paths, disagreements = {}, []
    with Server(release, data) as server:
        for number, type_name in enumerate(types):
            edges, make_random = TYPES[type_name]
            usual = [*edges, *(make_random(chooser) for _ in range(25))]
            rows = list(enumerate([*usual, *(near_miss(chooser, edges) for _ in range(NEAR_MISSES)),
                                   None]))
            table = f"t{number}"
            taken = server_copies(server, table, type_name, rows, order)
            assert len(taken) > 5
            disagreements += [("accepted", type_name, row[1]) for row in rows
                              if row not in taken and refused_line(type_name, [row]) is None]
            while (line := refused_line(type_name, taken)) is not None:
                index, text = taken.pop(line)
                # The server reads all manner of odd dates; walload may refuse those.
                if index < len(usual) or edges is not MOMENTS:
                    disagreements.append(("refused", type_name, text))
            file = write_input(scratch / table, copy_text(taken))
            found = server.sql(f"""
                SET timezone = '{ZONE}'; SET datestyle = '{order}'; COPY {table} FROM '{file}';
                SELECT pg_relation_filepath('{table}'), pg_relation_filepath('our_{table}')""")
            paths[table] = (type_name, taken, *(data / path for path in found.split("|")))

    for table, (type_name, taken, theirs, ours) in paths.items():
        load(tools, data, f"our_{table}", *options, scratch / table)
        stored = [sum(tuples(path), []) for path in (ours, theirs)]
        disagreements += [("stored", type_name, row[1], our.hex(), their.hex())
                          for row, our, their in zip(taken, *stored, strict=True) if our != their]
    assert not disagreements, "\n".join(map(repr, disagreements))


def test_values_of_every_type(release, clusters, tools, scratch):
    needs_15 = ("numeric(3,-2)", "numeric(2,4)")
    types = [name for name in TYPES if release.major >= 15 or name not in needs_15]
    check_types(release, clusters, tools, scratch, types, "MDY")


@pytest.mark.one_release
@pytest.mark.parametrize("order", ["DMY", "YMD"])
def test_the_other_date_orders(release, clusters, tools, scratch, order):
    check_types(release, clusters, tools, scratch, ["timestamptz"], order)


@pytest.mark.one_release
def test_stored_values_are_shown_as_the_server_prints_them(release, clusters, tools, scratch):
    chooser = random.Random(1)
    data = clusters.create(scratch / "data")
    expected = {}
    with Server(release, data) as server:
        for number, type_name in enumerate(("smallint", "bigint", "real", "float8", "bool",
                                            "numeric", "bytea", "uuid", "date", "timestamptz")):
            edges, make_random = TYPES[type_name]
            rows = list(enumerate([*edges, *(make_random(chooser) for _ in range(40))]))
            file = write_input(scratch / "rows", copy_text(
                server_copies(server, f"t{number}", type_name, rows, "MDY")))
            path, *texts = server.sql(f"""
                SET timezone = '{ZONE}'; COPY t{number} FROM '{file}'; SET timezone = 'UTC';
                INSERT INTO our_t{number} SELECT * FROM t{number} WHERE length(v::text) < 50;
                SELECT pg_relation_filepath('our_t{number}');
                SELECT v FROM our_t{number} WHERE ctid < '(1,0)'""").split("\n")
            expected[path] = texts
    for path, texts in expected.items():
        page = json.loads(tools.pagediff("--show", "--json", "-B", 0, data / path).stdout)
        assert len(texts) > 10 and texts == [
            field["value"] for item in page["items"] for field in item["fields"]
            if field["name"] == "column v"]


def without_value_ids(pages):
    """A TOAST pointer ends with the ids of its value and table, which differ between tables."""
    return [[re.sub(rb"(?s)(\x01\x12.{2}[\x00-\x40]\x00.{4}).{8}", rb"\1", row) for row in page]
            for page in pages]


def test_wide_values_are_compressed_and_moved_as_the_server_does(release, clusters, tools, scratch):
    chooser = random.Random(release.major)
    sizes = (0, 30, 130, 600, 1990, 2010, 2100, 5000, 9000, 40000)
    rows = [(number, *(None if chooser.random() < 0.1 else wide_text(chooser, chooser.choice(sizes))
                       for _ in range(4)), "7" * chooser.choice((1, 3000, 20000)), "plain")
            for number in range(250)]
    # Values that take a thread several rounds of its buffers.
    rows[100] = (100, chooser.randbytes(400000).hex(), "m", "u" * 2_000_000, "e" * 900, "1", "p")
    file = write_input(scratch / "rows", copy_text(rows))
    lz4 = "ALTER e SET COMPRESSION lz4," if release.is_built_with("lz4") else ""
    data = clusters.create(scratch / "data", checksums=True)
    paths = prepare(release, data, EXTENSIONS + "".join(f"""
        CREATE TABLE {name} (id int, gone text, x text, m text, u text, e text, n numeric, p text)
            WITH (fillfactor = 70, toast_tuple_target = 1500);
        ALTER TABLE {name} DROP gone, ALTER m SET STORAGE main, ALTER u SET STORAGE external, {lz4}
            ALTER p SET STORAGE plain;
        """ for name in ("ours", "theirs")) + f"""
        BEGIN; TRUNCATE theirs; COPY theirs FROM '{file}' (FREEZE); COMMIT;
        SELECT pg_relation_filepath(oid), pg_relation_filepath(reltoastrelid) FROM pg_class
        WHERE relname IN ('ours', 'theirs') ORDER BY relname""")
    ours, our_toast, theirs, their_toast = (data / path for path in re.split(r"[|\n]", paths))

    load(tools, data, "ours", "--freeze", file)

    def chunks(path):
        """Without the value id."""
        return [row[:6] + row[10:] for page in tuples(path) for row in page]

    assert len(chunks(our_toast)) > 500
    assert chunks(our_toast) == chunks(their_toast)
    assert without_value_ids(tuples(ours)) == without_value_ids(tuples(theirs))
    with Server(release, data) as server:
        assert server.sql(digest_query("ours")) == server.sql(digest_query("theirs"))
        assert_sound(server, "ours")
