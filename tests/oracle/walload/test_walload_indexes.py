"""The B-trees that walload builds are those of the server's REINDEX."""

import json
import re
import uuid
from random import Random

import pytest
from btree_support import (assert_amcheck_passes, assert_equal_to_reindex, change_item,
                           index_files, leaves)
from harness import Server, copy_tree
from pagediff_support import PAGE, overwrite, snapshot
from walload_support import copy_text, load, prepare, wide_text, write_input

SETUP = """
    CREATE EXTENSION amcheck; CREATE EXTENSION citext;
    CREATE TYPE mood AS ENUM ('ok', 'sad'); ALTER TYPE mood ADD VALUE 'glad' BEFORE 'ok';
    CREATE DOMAIN code AS varchar(40);
"""
LETTERS = "aAbBzZ09 -_.éÉßжЖ"


def word(chooser, letters=LETTERS):
    stem = chooser.choice(("", "", "https://example.org/items/", "seven b"))
    return stem + "".join(chooser.choices(letters, k=chooser.randint(0, 9)))


def long_key(chooser):
    """Short, compressed by the index alone, compressed in the heap, or moved out of it."""
    size = chooser.choice((3, 126, 127, 506, 507, 900, 2200, 9000))
    if size > 2200 or chooser.random() < 0.3:
        return "ab" * (size // 2) + str(chooser.randint(0, 30))
    return wide_text(chooser, size)


def number(chooser):
    return chooser.choice((f"{chooser.randint(-999, 999)}e{chooser.randint(-9, 9)}", "NaN", "0",
                           "-0", "1.0", "1.00", f"123456789012345.{chooser.randint(0, 99)}"))


COLUMNS = {
    "i2 smallint": lambda chooser: chooser.randint(-9, 9) * 3000,
    "i4 int": lambda chooser: chooser.randint(-2**31, 2**31 - 1) >> chooser.choice((0, 20)),
    "i8 bigint": lambda chooser: chooser.randint(-2**63, 2**63 - 1) >> chooser.choice((0, 55)),
    "o oid": lambda chooser: chooser.randint(0, 2**32 - 1),
    "flag boolean": lambda chooser: chooser.choice("tf"),
    'one "char"': lambda chooser: chooser.choice("az0"),
    "f4 real": number,
    "f8 float8": lambda chooser: chooser.choice((number(chooser), "Infinity", "-Infinity")),
    "n numeric": number,
    "day date": lambda chooser: f"{chooser.randint(1900, 2100)}-01-{chooser.randint(1, 9):02}",
    "at timestamptz": lambda chooser: f"{chooser.randint(1990, 2010)}-02-03 04:05:06+07",
    "span interval": lambda chooser: chooser.choice(("1 day", "24 hours", "-1 mon", "30 days")),
    "u uuid": lambda chooser: uuid.UUID(int=chooser.getrandbits(chooser.choice((8, 128)))),
    "raw bytea": lambda chooser: r"\x" + "".join(
        chooser.choices(("00", "00", "ff"), k=chooser.randint(0, 16))),
    "t text": word,
    "v code": word,
    "c char(40)": word,
    "b bpchar": lambda chooser: word(chooser, "a \x01"),
    "nm name": word,
    "ci citext": word,
    "m mood": lambda chooser: chooser.choice(("ok", "sad", "glad")),
    "ints int[]": lambda chooser: str({chooser.randint(0, 9) for _ in range(3)}),
    "net inet": lambda chooser: f"10.{chooser.randint(0, 255)}.0.0/{chooser.randint(8, 32)}",
    "wide text": long_key,
}
NAMES = [column.split()[0] for column in COLUMNS]


def random_rows(chooser, first, count):
    return copy_text([identity, *(None if chooser.random() < 0.1 else make(chooser)
                                  for make in COLUMNS.values())]
                     for identity in range(first, first + count))


def random_index(chooser):
    keys = [name + chooser.choice(("", " DESC", " NULLS FIRST", " DESC NULLS LAST"))
            for name in chooser.sample(NAMES[:-1], chooser.randint(1, 4))]
    unique = chooser.random() < 0.2
    included = chooser.sample(NAMES[:-1], chooser.choice((0, 0, 0, 2)))
    return (f"CREATE {'UNIQUE' * unique} INDEX ON keys ({', '.join(keys + ['id'] * unique)})"
            + f" INCLUDE ({', '.join(included)})" * bool(included)
            + f" WITH (fillfactor = {chooser.choice((10, 50, 90, 90, 100))},"
            f" deduplicate_items = {chooser.choice(('on', 'on', 'off'))});")


@pytest.fixture(scope="module")
def prepared(release, clusters, release_scratch):
    data = clusters.create(release_scratch / "with-extensions", checksums=True)
    prepare(release, data, SETUP)
    return data


@pytest.fixture
def data(prepared, scratch):
    copy_tree(prepared, scratch / "data")
    return scratch / "data"


def test_random_indexes_equal_reindex_when_empty_and_when_filled(release, data, tools, scratch):
    chooser = Random(release.major)
    prepare(release, data, f"""
        CREATE TABLE keys (id int PRIMARY KEY, {', '.join(COLUMNS)});
        {''.join(f'CREATE INDEX ON keys ({name});' for name in NAMES)}
        CREATE INDEX ON keys (t text_pattern_ops); CREATE INDEX ON keys (c bpchar_pattern_ops DESC);
        CREATE INDEX ON keys (v bpchar_ops); CREATE INDEX ON keys (flag, wide DESC, i2);
        CREATE INDEX ON keys (wide) WITH (fillfactor = 100);
        CREATE INDEX ON keys (i4) WHERE flag; CREATE INDEX ON keys (i4) WHERE id < 0;
        {''.join(random_index(chooser) for _ in range(14))}""")
    for first, count in ((1000, 2500), (0, 400)):
        load(tools, data, "keys", write_input(scratch / "rows", random_rows(chooser, first, count)))
        with Server(release, data) as server:
            assert_equal_to_reindex(server, "keys")


@pytest.mark.one_release
def test_a_sort_that_spills_and_merges_in_passes_equals_reindex(release, data, tools, scratch):
    chooser = Random(1)
    prepare(release, data, """
        CREATE TABLE big (id bigint PRIMARY KEY, kind int, name text);
        CREATE INDEX ON big (name); CREATE INDEX ON big (kind)""")
    identities = chooser.sample(range(10**9), 60_000)
    rows = copy_text((identity, identity % 3, f"customer {identity % 20_000:0100}")
                     for identity in identities)
    before = set(snapshot(data / "base"))
    load(tools, data, "big", "--memory", "16MB", "-j", 16, write_input(scratch / "rows", rows))
    assert [path for path in set(snapshot(data / "base")) - before if path.name[0] == "t"] == []
    with Server(release, data) as server:
        assert_equal_to_reindex(server, "big")


@pytest.mark.since(14)
def test_long_keys_are_compressed_by_the_columns_method(release, data, tools, scratch):
    with Server(release, data) as server:
        methods = server.sql("SELECT unnest(enumvals) FROM pg_settings"
                             " WHERE name = 'default_toast_compression'").split()
        server.sql(f"""
            CREATE TABLE wide (a text COMPRESSION {methods[-1]}, b text, c text);
            ALTER TABLE wide ALTER c SET STORAGE EXTERNAL;
            CREATE INDEX ON wide (a); CREATE INDEX ON wide (b); CREATE INDEX ON wide (c)""")
    chooser = Random(release.major)
    rows = copy_text((long_key(chooser), long_key(chooser), "c" * chooser.randint(400, 2600))
                     for _ in range(200))
    load(tools, data, "wide", write_input(scratch / "rows", rows))
    with Server(release, data) as server:
        assert_equal_to_reindex(server, "wide")


def test_pages_are_logged_in_the_servers_records(release, data, tools, scratch):
    def images(start, end, path):
        text = release.waldump("-p", data / "pg_wal", "-s", start, "-e", end).stdout
        return [(lengths, re.findall(r"blk (\d+) FPW", line)) for lengths, line in re.findall(
            r"^rmgr: XLOG +len \(rec/tot\): +(\d+/ *\d+),.*desc: FPI (.*)$", text, re.M)
            if f"/{path.name} blk" in line]

    start = prepare(release, data, """
        CREATE TABLE t (name text); CREATE INDEX ON t (name) WITH (fillfactor = 10);
        SELECT pg_current_wal_lsn()""")
    rows = copy_text([f"{number * 7 % 900:0200}"] for number in range(900))
    load(tools, data, "t", write_input(scratch / "rows", rows))
    with Server(release, data, {"wal_keep_size": "64MB"}) as server:
        ours, = index_files(server, "t").values()
        end = server.sql("REINDEX TABLE t; SELECT pg_current_wal_flush_lsn()")
        theirs, = index_files(server, "t").values()
        assert images(start, end, ours) == images(start, end, theirs) != []


def test_text_is_ordered_by_each_collation(release, data, tools, scratch):
    collations = ['"default"', '"C"', '"POSIX"', '"sv_SE.utf8"', '"cs_CZ.utf8"', '"C.utf8"']
    if release.major >= 17:
        collations.append("pg_c_utf8")
    if release.bin.is_relative_to("/usr"):  # Its ICU is the one that walkit is linked with.
        collations += ['"und-x-icu"', "digits"]
    with Server(release, data) as server:
        server.sql("CREATE DATABASE english TEMPLATE template0 LOCALE 'en_US.utf8'")
        server.sql(
            "CREATE COLLATION digits (provider = icu, locale = 'de-u-kn-ka-shifted');"
            * ("digits" in collations) + f"""
            CREATE EXTENSION amcheck; CREATE EXTENSION citext;
            CREATE TABLE words (t text, c char(40), ci citext, list text[], nm name);
            {''.join(f'CREATE INDEX ON words (t COLLATE {name});' for name in collations)}
            CREATE INDEX ON words (c DESC, t); CREATE INDEX ON words (ci);
            CREATE INDEX ON words (ci COLLATE "C"); CREATE INDEX ON words (list);
            CREATE INDEX ON words (nm COLLATE "default")""", database="english")
    chooser = Random(release.major)
    rows = copy_text([*(word(chooser, LETTERS + "chHåäö") for _ in range(3)),
                      f'{{"{word(chooser)}"}}', word(chooser)] for _ in range(1500))
    tools.walload("-D", data, "-d", "english", "-t", "words", "-N",
                  write_input(scratch / "rows", rows))
    with Server(release, data) as server:
        assert_equal_to_reindex(server, "words", "english")


@pytest.mark.one_release
def test_what_cannot_be_ordered_or_stored_is_refused(release, data, tools, scratch):
    prepare(release, data, """
        CREATE COLLATION aged FROM "de_DE.utf8"; CREATE COLLATION gone FROM "de_DE.utf8";
        CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE COLLATION old_icu (provider = icu, locale = 'und', version = '58.0');
        CREATE TABLE aged (t text COLLATE aged UNIQUE);
        CREATE TABLE gone (t text COLLATE gone UNIQUE);
        CREATE TABLE loose (t text COLLATE loose UNIQUE);
        CREATE TABLE old_icu (t text COLLATE old_icu UNIQUE);
        UPDATE pg_collation SET collversion = '2.17' WHERE collname = 'aged';
        UPDATE pg_collation SET collcollate = 'xx_YY.utf8' WHERE collname = 'gone';
        CREATE OPERATOR CLASS own_ops FOR TYPE text USING btree AS OPERATOR 1 ~<~, OPERATOR 3 =,
            FUNCTION 1 bttext_pattern_cmp(text, text);
        CREATE TABLE own (t text); CREATE UNIQUE INDEX ON own (t own_ops);
        CREATE TYPE label AS (t text COLLATE "de_DE.utf8"); CREATE TABLE nested (l label UNIQUE);
        CREATE TABLE long (t text UNIQUE)""")
    since_16 = {"ruled": "tailoring rules"} if release.major >= 16 else {}
    if since_16:
        prepare(release, data, """
            CREATE COLLATION ruled (provider = icu, locale = 'und', rules = '&z < a');
            CREATE TABLE ruled (t text COLLATE ruled UNIQUE)""")
    rows = write_input(scratch / "rows", f"(a)\n{Random(1).randbytes(1400).hex()}\n")
    before = snapshot(data)
    for table, cause in {
        "aged": "the cluster recorded 2.17", "gone": 'lacks the locale "xx_YY.utf8"',
        "loose": "nondeterministic", **since_16,
        "old_icu": "the cluster recorded 58.0", "own": 'operator class "own_ops"',
        "nested": "type (public.)?label",
        "long": r'line 2\b.* index "long_t_key" would take 2816 bytes, and the limit is 2704',
    }.items():
        assert re.search(cause, load(tools, data, table, rows, status=2).stderr), table
    assert snapshot(data) == before


@pytest.mark.one_release
def test_a_duplicate_names_both_lines_and_nulls_clash_if_told_to(release, data, tools, scratch):
    prepare(release, data, """
        CREATE TABLE plain (a numeric, b text, UNIQUE (a, b));
        CREATE TABLE strict (a numeric, b text, UNIQUE NULLS NOT DISTINCT (a, b))""")
    rows = [(number, "x") for number in range(20_000)]
    rows[7] = rows[15_000] = (5, None)
    nulls = write_input(scratch / "nulls", copy_text(rows))
    rows[19_000] = ("12.0", "x")
    twice = write_input(scratch / "twice", copy_text(rows))
    before = snapshot(data)
    message = load(tools, data, "plain", twice, status=2).stderr
    assert "(a, b)=(12.0, x)" in message and re.findall(r"line (\d+)", message) == ["19001", "13"]
    message = load(tools, data, "strict", nulls, status=2).stderr
    assert "(a, b)=(5, null)" in message and re.findall(r"line (\d+)", message) == ["15001", "8"]
    assert snapshot(data) == before
    load(tools, data, "plain", nulls)


@pytest.mark.one_release
def test_only_old_rows_that_count_clash_with_new_ones(release, data, tools, scratch):
    prepare(release, data, """
        CREATE TABLE t (id int PRIMARY KEY, kind int, note text) WITH (fillfactor = 50);
        CREATE INDEX ON t (kind);
        INSERT INTO t SELECT g, g % 3 FROM generate_series(1, 3000) g;
        UPDATE t SET note = 'pruned' WHERE id IN (1, 2); VACUUM t;
        UPDATE t SET note = 'chained' WHERE id IN (2, 3, 4); DELETE FROM t WHERE id IN (4, 5);
        UPDATE t SET id = -6 WHERE id = 6;
        BEGIN; INSERT INTO t VALUES (-7); DELETE FROM t WHERE id = 8; ROLLBACK""")
    for live in (1, 2, 3, -6, 8, 3000):
        rows = write_input(scratch / "rows", copy_text([(4, 0, ""), (live, 0, "")]))
        message = load(tools, data, "t", rows, status=2).stderr
        assert f"(id)=({live})" in message and "line 2" in message and "has already" in message
    rows = copy_text((identity, 1, "new") for identity in (4, 5, 6, -7, *range(4000, 5000)))
    load(tools, data, "t", write_input(scratch / "rows", rows))
    with Server(release, data) as server:
        assert_amcheck_passes(server, "t")
        assert server.sql("""SET enable_seqscan = off;
            SELECT string_agg(id || coalesce(note, ''), ' ' ORDER BY id) FROM t WHERE id < 8
            """) == "-7new -6 1pruned 2chained 3chained 4new 5new 6new 7"


@pytest.mark.one_release
def test_a_damaged_index_is_not_carried_over(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("CREATE TABLE t AS SELECT generate_series(1, 2000) id; CREATE INDEX ON t (id)")
        path, = index_files(server, "t").values()
    rows = write_input(scratch / "rows", "0\n")
    leaf = leaves(path)[2]
    change_item(path, leaf, 2, 8, bytes(4))
    assert re.search(rf"block {leaf.block}: the key \(id\)=\(0\) is below.*REINDEX",
                     load(tools, data, "t", rows, status=2).stderr)
    overwrite(path, leaf.block * PAGE, bytes(PAGE))
    assert re.search(rf"block {leaf.block}: .*all zeros.*REINDEX",
                     load(tools, data, "t", rows, status=2).stderr)


def document(chooser, depth=0):
    """Small, so that two are often alike for a long way."""
    kind = chooser.choice("ssssao" if depth else "saoo")
    if kind == "s" or depth == 3:
        return chooser.choice((None, True, False, 1, 1.0, -2.5, 10, "", "a", "B", "ab", "é\n"))
    members = [document(chooser, depth + 1) for _ in range(chooser.randint(0, 2))]
    return members if kind == "a" else dict(zip(chooser.sample(("k", "K", "a", "id"), 2), members))


def test_expressions_and_jsonb_are_keys_too(release, data, tools, scratch):
    with Server(release, data) as server:
        server.sql("CREATE DATABASE english TEMPLATE template0 LOCALE 'en_US.utf8'")
        server.sql("""CREATE EXTENSION amcheck;
            CREATE TABLE t (id int, mail varchar(80), j jsonb, wide text);
            CREATE UNIQUE INDEX by_mail ON t (lower(mail)); CREATE INDEX ON t (j);
            CREATE INDEX ON t ((j ->> 'k') DESC, id, (id % 7 * 1.5)) INCLUDE (mail) WHERE j ? 'a';
            CREATE INDEX ON t ((j -> 'k' -> 'a')); CREATE INDEX ON t (length(wide), (id > 9));
            CREATE INDEX ON t ((wide || '.') text_pattern_ops);
            CREATE TABLE nested (list jsonb[] UNIQUE)""", database="english")
    chooser = Random(release.major)

    def load_into(table, rows, **options):
        return tools.walload("-D", data, "-d", "english", "-t", table, "-N", "-",
                             input=copy_text(rows), **options)

    for first, count in ((0, 1500), (1500, 200)):
        load_into("t", ((n, f"{word(chooser)}@{n}", json.dumps(document(chooser)),
                         long_key(chooser) if n % 9 == 0 else None)
                        for n in range(first, first + count)))
        with Server(release, data) as server:
            assert_equal_to_reindex(server, "t", "english")
    assert re.search(r'line 2: .*"by_mail" would have the key \(lower\)=\(zoë\) .* line 1',
                     load_into("t", [(1, "Zoë", 1, ""), (2, "ZOË", 1, "")], status=2).stderr)
    assert "jsonb inside an array" in load_into("nested", [["{}"]], status=2).stderr
