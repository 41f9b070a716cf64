"""walrows prints the values of every type as the server's COPY TO does."""

from random import Random

import pytest

from harness import Clusters, Server, configure, find_release
from harness.typed_table import SESSION, TypedTable
from harness.typed_values import ALL_TYPES, POSTGIS_TYPES, SCHEMA, VECTOR_TYPES

# Values that only the server can make, and values that have lived through changes of their type.
SPECIAL = """
    CREATE TABLE wide AS SELECT repeat('squeezed "text" ', 400) AS t, array_fill(7, '{3000}') AS a;
    CREATE TYPE holder AS (n int, t text, a int[], gone float8);
    CREATE TABLE nested (h holder, list holder[]);
    ALTER TABLE nested ALTER h SET STORAGE plain, ALTER list SET STORAGE plain;
    INSERT INTO nested SELECT (1, t, a, 0)::holder, ARRAY[(2, t, a, 0)::holder] FROM wide;
    ALTER TYPE holder DROP ATTRIBUTE gone, ADD ATTRIBUTE later date;

    CREATE TABLE related AS SELECT n % 7 AS a, n % 21 AS b, n % 2 AS c
        FROM generate_series(1, 99) n;
    CREATE STATISTICS relations ON a, b, c FROM related; ANALYZE related;
    CREATE VIEW seen AS SELECT 1;
    CREATE TABLE internals AS SELECT stxdndistinct, stxddependencies, stxdmcv, ev_action, n,
            pg_current_snapshot()
        FROM pg_statistic_ext_data, pg_rewrite, pg_namespace n WHERE ev_class = 'seen'::regclass;

    CREATE TABLE names AS SELECT n::regproc a, n::regprocedure b, n::regoper c, n::regoperator d,
            n::regclass e, n::regtype f, n::regconfig g, n::regdictionary h, n::regcollation i
        FROM (SELECT oid FROM pg_proc UNION SELECT oid FROM pg_operator
              UNION SELECT oid FROM pg_type UNION SELECT oid FROM pg_class
              UNION SELECT oid FROM pg_collation UNION SELECT oid FROM pg_ts_dict
              UNION SELECT oid FROM pg_ts_config) objects (n);

    CREATE TABLE powers AS SELECT 2::float8 ^ n AS d, (2::float8 ^ (n % 127))::real AS r
        FROM generate_series(-1074, 1023) n;
    CREATE TABLE round_numbers AS SELECT (n || 'e' || e)::float8 AS d, (n || 'e' || e)::real AS r
        FROM generate_series(1, 9999, 37) n, generate_series(3, 24) e;
    CREATE TABLE days AS SELECT '4714-11-24 BC'::date + n AS a, '1999-01-01'::date + n / 997 AS b
        FROM generate_series(0, 3000000, 997) n;
    CREATE TABLE deep AS SELECT (repeat('{"a":[', 5000) || repeat(']}', 5000))::jsonb;
    CREATE TABLE bytes AS SELECT (n - 128)::"char" FROM generate_series(0, 255) n;
"""
SPECIAL_TABLES = ("nested", "internals", "names", "powers", "round_numbers", "days", "deep",
                  "bytes")


def copy_to(server, table, database="postgres"):
    """In the database's encoding."""
    return server.sql(f"{SESSION} SELECT set_config('client_encoding', getdatabaseencoding(), "
                      f"false) \\g /dev/null\nCOPY {table} TO stdout", database=database) + "\n"


def walrows(tools, data, table, *arguments, database="postgres", **options):
    return tools["walrows"]("-D", data, "-d", database, "-t", table, *arguments, **options)


def column_types(server, table):
    return server.sql(f"SELECT format_type(atttypid, atttypmod) FROM pg_attribute "
                      f"WHERE attrelid = '{table}'::regclass AND attnum > 0 ORDER BY attnum")


@pytest.fixture(scope="module")
def printed(release, clusters, release_scratch):
    """A stopped cluster, its table of all types, and the server's text of each table."""
    data = clusters.create(release_scratch / "printed")
    with Server(release, data) as server:
        server.sql(SCHEMA + SPECIAL)
        assert server.sql("SELECT pg_column_size(h) < 500 FROM nested") == "t"  # It is compressed.
        table = TypedTable(server, "typed", ALL_TYPES, Random(release.major), near_misses=0)
        texts = {name: copy_to(server, name) for name in ("typed", *SPECIAL_TABLES)}
    return data, table, texts


def test_every_type(printed, tools):
    data, table, texts = printed
    assert texts["typed"].count("\n") > 2500
    assert table.differences(walrows(tools, data, "typed").stdout, texts["typed"]) == []


@pytest.mark.parametrize("table", SPECIAL_TABLES)
def test_special_values(printed, tools, table):
    data, _, texts = printed
    ours, theirs = (text.split("\n") for text in (walrows(tools, data, table).stdout, texts[table]))
    assert [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]][:10] == []


def check_with_script(release, data, tools, setup, types, random_values=20):
    """Compares the text, and then has psql make the table again from --format sql."""
    with Server(release, data) as server:
        server.sql(setup)
        table = TypedTable(server, "typed", types, Random(1), random_values=random_values,
                           near_misses=0)
        text = copy_to(server, "typed")
        csv = copy_to(server, "typed TO stdout (FORMAT csv) --")
    assert table.differences(walrows(tools, data, "typed").stdout, text) == []
    assert walrows(tools, data, "typed", "--format", "csv").stdout == csv
    script = walrows(tools, data, "typed", "--format", "sql", "--into", "again").stdout
    with Server(release, data) as server:
        server.sql(script)
        assert column_types(server, "again") == column_types(server, "typed")


@pytest.mark.one_release
def test_types_are_named_as_the_server_names_them(release, clusters, tools, scratch):
    check_with_script(release, clusters.create(scratch / "data"), tools, SCHEMA, ALL_TYPES)


@pytest.mark.since(18)
@pytest.mark.one_release
def test_vector(release, clusters, tools, scratch):
    check_with_script(release, clusters.create(scratch / "data"), tools, "CREATE EXTENSION vector",
                      VECTOR_TYPES)


def test_postgis(tools, scratch):
    debian = find_release("debian")  # Only it has PostGIS.
    data = Clusters(debian, scratch / "templates").create(scratch / "data")
    check_with_script(debian, data, tools, "CREATE EXTENSION postgis", POSTGIS_TYPES)


@pytest.mark.one_release
def test_money_follows_the_locale(release, clusters, tools, scratch):
    # Between them: each place of sign and symbol, 0 and 3 decimals, and groups of 2 and 4.
    locales = ("en_US", "de_DE", "fr_FR", "ja_JP", "de_CH", "nl_NL", "fr_CA", "en_HK", "ar_KW",
               "da_DK", "he_IL", "ar_AE", "cmn_TW", "lv_LV", "nb_NO", "en_IN")
    data = clusters.create(scratch / "data", settings={"lc_monetary": "en_GB.UTF-8"})
    amounts = ("CREATE TABLE amounts AS SELECT (n * sign)::money FROM unnest('{0, 0.01, 1, 999, "
               "1234567.89, 1e15}'::numeric[]) n, unnest('{1, -1}'::int[]) sign;")
    with Server(release, data) as server:
        server.sql(amounts + "CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN9;"
                   "ALTER DATABASE latin SET lc_monetary = 'it_IT.UTF-8'")
        server.sql(amounts, database="latin")
        own = {name: copy_to(server, "amounts", name) for name in ("postgres", "latin")}
        texts = {locale: server.sql(f"SET lc_monetary = '{locale}.UTF-8'; COPY amounts TO stdout")
                 for locale in locales}
    assert "£" in own["postgres"] and "\udca4" in own["latin"]
    for database, text in own.items():
        assert walrows(tools, data, "amounts", database=database).stdout == text
    for locale, text in texts.items():
        configure(data, {"lc_monetary": f"{locale}.UTF-8"})
        assert walrows(tools, data, "amounts").stdout == text + "\n", locale

    configure(data, {"lc_monetary": "xx_XX.UTF-8"})
    refused = walrows(tools, data, "amounts", status=2)
    assert refused.stdout == "" and '"xx_XX.UTF-8", which this machine lacks' in refused.stderr
    (data / "postgresql.conf").unlink()
    assert "--lc-monetary" in walrows(tools, data, "amounts", status=2).stderr
    assert walrows(tools, data, "amounts", "--lc-monetary", "en_GB.UTF-8").stdout == own["postgres"]


@pytest.mark.one_release
def test_a_type_is_not_known_by_its_name_alone(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql("""
            CREATE EXTENSION cube; CREATE EXTENSION citext;
            ALTER TYPE citext RENAME TO email; ALTER TYPE cube RENAME TO hstore;
            CREATE TYPE wrapped AS (inside hstore[]);
            CREATE TABLE known AS SELECT 'A@b'::email;
            CREATE TABLE unknown AS SELECT ROW('{1}')::wrapped AS w""")
    assert walrows(tools, data, "known").stdout == "A@b\n"
    refused = walrows(tools, data, "unknown", status=2)
    assert refused.stdout == "" and "the stored form of type public.hstore" in refused.stderr
