"""walload stores, orders and hashes the values of every type as the server does."""

import os
import re
import struct
from random import Random

import pytest

from harness import Clusters, Server, find_release
from harness.typed_table import SESSION, TypedTable
from harness.typed_values import ALL_TYPES, POSTGIS_TYPES, SCHEMA, VECTOR_TYPES, each
from walload_support import load, tuples, write_input

NEAR_MISSES = int(os.environ.get("WALKIT_NEAR_MISSES", 10))
READABLE = [typed for typed in ALL_TYPES if typed.readable]

ORDERED = """smallint; int; bigint; real; float8; numeric; money; text; varchar; bpchar; name;
    "char"; bytea; varbit; uuid; bool; date; time; timetz; timestamp; timestamptz; interval; inet;
    cidr; macaddr; macaddr8; oid; xid8; tid; pg_lsn; mood; inner_code; citext; ltree; pair;
    oidvector; smallint[]; text[]; int4range; numrange; daterange; nummultirange"""
HASHED = """smallint; int; bigint; real; float8; numeric; text; varchar; bpchar; name; bytea; uuid;
    bool; date; time; timetz; timestamp; timestamptz; interval; inet; macaddr; macaddr8; oid; xid8;
    tid; pg_lsn; mood; inner_code; smallint[]; text[]"""


def named(names):
    wanted = [name.strip() for name in names.split(";")]
    return [next(typed for typed in ALL_TYPES if typed.name == name) for name in wanted]


def rows_by_id(path):
    """In a row that starts at infomask2, the fifth byte is the header's length."""
    return {struct.unpack_from("<i", row, row[4] - 18)[0]: row
            for page in tuples(path) for row in page}


def check_stored_bytes(release, data, tools, scratch, setup, types):
    """Loads all candidates, and the server's own text of the usual valid ones."""
    with Server(release, data) as server:
        server.sql(setup)
        table = TypedTable(server, "typed", types, Random(release.major), near_misses=NEAR_MISSES)
        usual = [one.id for one in table.candidates
                 if one.id in table.valid and not one.is_near_miss]
        dump = write_input(scratch / "dump", server.sql(
            f"{SESSION} COPY (SELECT * FROM typed JOIN unnest(ARRAY{usual}) id USING (id)) "
            "TO stdout") + "\n")
        paths = server.sql(f"""{SESSION}
            {''.join(table.definition(name) for name in ('ours', 'our_dump', 'their_dump'))}
            COPY their_dump FROM '{dump}';
            SELECT pg_relation_filepath(name) FROM
                unnest('{{ours, typed, our_dump, their_dump}}'::regclass[]) name""").split()

    spellings = write_input(scratch / "spellings", table.copy_text(table.candidates))
    load(tools, data, "ours", "--timezone", "UTC", "--datestyle", "MDY", "--rejects",
         scratch / "rejects", spellings, status=1)
    load(tools, data, "our_dump", dump)
    ours, theirs, our_dump, their_dump = (rows_by_id(data / path) for path in paths)

    def differ(our, their):
        """Reading has set hint bits. Values in the two TOAST tables are compared below, as text."""
        return our[4:] != their[4:] and not our[2] & their[2] & 4

    # The server reads all manner of odd spellings; walload may refuse those.
    faults = [("accepted" if one.id in ours else "refused", one.type, one.text[:80])
              for one in table.candidates if (one.id in ours) != (one.id in theirs)
              and (one.id in ours or not one.is_near_miss)]
    faults += [("stored", one.type, one.text[:80], our[one.id][-60:].hex(),
                their[one.id][-60:].hex())
               for our, their in ((ours, theirs), (our_dump, their_dump))
               for one in table.candidates if one.id in our and one.id in their
               and differ(our[one.id], their[one.id])]
    assert not faults, "\n".join(map(repr, faults))
    assert len(our_dump) == len(their_dump) == len(usual)
    with Server(release, data) as server:
        for our, their in (("ours", "typed"), ("our_dump", "their_dump")):
            assert table.differences(*(server.sql(
                f"COPY (SELECT * FROM {name} WHERE id IN (SELECT id FROM {our}) ORDER BY id) "
                "TO stdout") for name in (our, their))) == []


def test_every_type_is_stored_in_the_servers_bytes(release, clusters, tools, scratch):
    check_stored_bytes(release, clusters.create(scratch / "data"), tools, scratch, SCHEMA, READABLE)


@pytest.mark.one_release
def test_the_usual_dates_and_decimals_are_the_servers(release, clusters, tools, scratch):
    """These spellings have quick readers of their own."""
    chooser = Random(1)

    def digits(most):
        return "".join(chooser.choices("0001599", k=chooser.randint(0, most)))

    def moment():
        year = chooser.choice((1, 99, 1900, 1999, 2000, 2024, 2100, 9999))
        day = f"{year:04}-{chooser.randint(0, 13):02}-{chooser.choice((0, 1, 28, 29, 30, 31)):02}"
        clock = ":".join(chooser.choice(("00", "07", "23", "23", last))
                         for last in ("24", "60", "60"))
        return day + chooser.choice(" T") + clock + f".{digits(7)}".rstrip(".") + chooser.choice(
            ("+00", "-08", "+05:30", "-15:59", "+16", "+01:60"))

    def number():
        return (chooser.choice(("", "-")) + chooser.choice("0019") + digits(12)
                + chooser.choice(("", f".{digits(3)}", f".{digits(12)}")))

    makers = {"date": lambda: moment()[:10], "timestamp": lambda: moment()[:19],
              "timestamptz": moment, "timestamptz(2)": moment, "numeric": number,
              "numeric(12,2)": number, "numeric(9,8)": number}
    data = clusters.create(scratch / "data")
    paths = []
    with Server(release, data) as server:
        for at, (kind, make) in enumerate(makers.items()):
            rows = write_input(scratch / f"rows{at}",
                               "".join(f"{n}\t{make()}\n" for n in range(1500)))
            paths.append(server.sql(f"""
                CREATE TABLE ours{at} (id int, v {kind}); CREATE TABLE theirs{at} (LIKE ours{at});
                CREATE TEMP TABLE texts (id int, v text); COPY texts FROM '{rows}';
                DO $$ DECLARE one record; BEGIN FOR one IN TABLE texts LOOP
                    BEGIN INSERT INTO theirs{at} VALUES (one.id, one.v::{kind});
                    EXCEPTION WHEN data_exception THEN END;
                END LOOP; END $$;
                SELECT pg_relation_filepath('ours{at}'), pg_relation_filepath('theirs{at}')"""))
    for at, kind in enumerate(makers):
        load(tools, data, f"ours{at}", "--rejects", scratch / "rejects", scratch / f"rows{at}",
             status=None)
        ours, theirs = ({key: row[4:] for key, row in rows_by_id(data / path).items()}
                        for path in paths[at].split("|"))
        assert ours == theirs and len(ours) > 100, kind


@pytest.mark.since(18)
@pytest.mark.one_release
def test_vector(release, clusters, tools, scratch):
    check_stored_bytes(release, clusters.create(scratch / "data"), tools, scratch,
                       "CREATE EXTENSION vector", VECTOR_TYPES)


def test_postgis(tools, scratch):
    debian = find_release("debian")  # Only it has PostGIS.
    data = Clusters(debian, scratch / "templates").create(scratch / "data")
    shapes = [text for text in POSTGIS_TYPES[0].texts(Random(1), 20)
              if not re.search("CURVE|CIRC|SURFACE|TIN|TRIANGLE", text)]
    places = [f"SRID=4326;POINT{text}" for text in ("(-180 90)", "(0.1 -3)", " EMPTY", "(1 2 3)")]
    with Server(debian, data) as server:
        server.sql("CREATE EXTENSION postgis")
        shapes, places = (
            server.sql("".join(f"SELECT '{text}'::geometry;" for text in texts)).split()
            for texts in (shapes, places))
    check_stored_bytes(debian, data, tools, scratch, "", [
        *each("geometry; geometry(LineString,4326); geometry(PointM)", shapes),
        *each("geography; geography(Point)", places)])


@pytest.mark.one_release
def test_indexes_and_hash_partitions_agree_with_the_server(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql(SCHEMA + "CREATE EXTENSION amcheck")
        ordered, hashed = (TypedTable(server, name, named(names), Random(1), near_misses=0)
                           for name, names in (("ordered", ORDERED), ("hashed", HASHED)))
        files = {name: write_input(scratch / name, server.sql(
            f"{SESSION} COPY (SELECT * FROM {name} WHERE pg_column_size({name}) < 900) "
            "TO stdout") + "\n") for name in ("ordered", "hashed")}
        key = ", ".join(f"c{at}" for at in range(len(hashed.types)))
        server.sql(ordered.definition("our_ordered") + "".join(
            f"CREATE INDEX ON our_ordered (c{at});" for at in range(len(ordered.types))) + f"""
            CREATE TABLE our_hashed (LIKE hashed) PARTITION BY HASH ({key});""" + "".join(
            f"CREATE TABLE part{at} PARTITION OF our_hashed FOR VALUES WITH (MODULUS 7, "
            f"REMAINDER {at});" for at in range(7)))
    for name, file in files.items():
        load(tools, data, f"our_{name}", file)
    with Server(release, data) as server:
        assert server.sql("""SELECT count(bt_index_parent_check(indexrelid, true)::text)
            FROM pg_index WHERE indrelid = 'our_ordered'::regclass""") == str(len(ordered.types))
        for at in range(7):
            assert server.sql(f"""SELECT count(*) > 50, array_agg(id) FILTER (WHERE NOT
                satisfies_hash_partition('our_hashed'::regclass, 7, {at}, {key})) FROM part{at}"""
                              ) == "t|"
