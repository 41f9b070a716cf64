"""What the tests of walrows share: a schema like an application's, and the server's own rows."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import Release, Server, give_to_server, make_directory
from harness.server import Settings

SHOP = r"""
CREATE EXTENSION citext;
CREATE EXTENSION hstore;
CREATE FUNCTION noise(seed int, len int) RETURNS text LANGUAGE sql IMMUTABLE AS
$$ SELECT left(string_agg(md5(seed || ':' || g), ''), len) FROM generate_series(0, len / 32) g $$;
CREATE SCHEMA billing;
CREATE TYPE billing.state AS ENUM ('draft', 'it''s sent', 'paid');
CREATE DOMAIN billing.cents AS numeric(12, 2) NOT NULL CHECK (VALUE >= 0);
CREATE TYPE billing.address AS (street text, zip varchar(8), since date);
CREATE TABLE users (
    id bigserial PRIMARY KEY, email citext NOT NULL UNIQUE, name varchar(40), admin boolean,
    token uuid, settings jsonb NOT NULL DEFAULT '{}', tags text[], extra hstore, last_ip inet,
    visits int NOT NULL DEFAULT 0, created_at timestamp(6) NOT NULL);
CREATE TABLE billing.invoices (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_id bigint NOT NULL REFERENCES users ON DELETE CASCADE,
    state billing.state, total billing.cents, address billing.address, period daterange,
    fee money, pdf bytea, notes text, remark json,
    doubled numeric GENERATED ALWAYS AS (total * 2) STORED, sent_at timestamptz);
CREATE TABLE events (id int, day int, user_id bigint REFERENCES users ON DELETE CASCADE,
                     kind text, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE events_early PARTITION OF events FOR VALUES FROM (0) TO (10);
CREATE TABLE events_late (kind text, gone int, user_id bigint, day int NOT NULL, id int NOT NULL);
ALTER TABLE events_late DROP gone;
ALTER TABLE events ATTACH PARTITION events_late FOR VALUES FROM (10) TO (99);
CREATE TABLE hits (page text, place point, n int, doc json);

INSERT INTO users (email, name, admin, token, settings, tags, extra, last_ip, created_at)
SELECT 'User' || g || '@example.com', nullif(E'Zoë "' || g % 9 || E'",\t\\ \n', E'Zoë "1",\t\\ \n'),
       g % 7 = 0, md5(g::text)::uuid, jsonb_build_object('n', g, 'list', ARRAY[1.50, g]),
       ARRAY['a b', NULL, 't' || g], hstore('k', g::text), '10.0.0.0'::inet + g,
       '2024-01-01'::timestamp + g * interval '1.25 s'
FROM generate_series(1, 200) g;
INSERT INTO billing.invoices (user_id, state, total, address, period, fee, pdf, notes, remark,
                              sent_at)
SELECT 1 + g % 200, (enum_range(NULL::billing.state))[1 + g % 3], g * 1.25,
       ('1 "Main", St', g, '2020-02-29')::billing.address, daterange('2024-01-01', NULL), g * 0.5,
       CASE WHEN g % 50 = 0 THEN convert_to(noise(g, 5000), 'UTF8') END,
       CASE g % 40 WHEN 0 THEN noise(g, 9000) WHEN 1 THEN repeat(noise(g, 70), 5000)
                   WHEN 2 THEN repeat('ab', 2000) WHEN 3 THEN '\.' WHEN 4 THEN '' ELSE 'n' || g END,
       '{"a":  1}', '2024-03-01 12:00+01'::timestamptz + g * interval '1 h'
FROM generate_series(1, 400) g;
INSERT INTO events SELECT g, g % 20, 1 + g % 200, 'k' || g % 3 FROM generate_series(1, 500) g;
INSERT INTO hits SELECT 'p' || g % 5, point(g % 2, 0.1), nullif(g % 4, 0), '[ 1 ]'
FROM generate_series(1, 120) g;
"""
SHOP_TABLES = ("users", "billing.invoices", "events", "hits")

USER_TABLES = """
SELECT format('%I.%I', nspname, relname) FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind = 'r' AND c.oid >= 16384 AND relpersistence = '{}' ORDER BY 1"""


def copy_out(server: Server, source: str, options: str = "", database: str = "postgres") -> str:
    """What COPY TO writes, under the settings that walrows assumes."""
    return server.client("psql", "-Xq", "-d", database, "-c", "SET TimeZone = 'UTC'", "-c",
                         f"COPY {source} TO STDOUT {options}").stdout


def all_rows(server: Server, database: str = "postgres") -> dict[str, list[str]]:
    """Every column of every logged table's rows, sorted."""
    names = json.loads(server.sql(f"SELECT json_agg(format) FROM ({USER_TABLES.format('p')}) t",
                                  database=database))
    script = "".join(f"\\echo ==table\nCOPY (TABLE ONLY {name}) TO STDOUT;\n" for name in names)
    parts = (server.sql(script, database=database) + "\n").split("==table\n")[1:]
    return {name: sorted(part.split("\n")[:-1]) for name, part in zip(names, parts, strict=True)}


def text_rows(lines: list[str]) -> list[list[str | None]]:
    """The values in lines of COPY's text format."""
    letters = dict(zip("bfnrtv", "\b\f\n\r\t\v"))
    return [[None if field == "\\N"
             else re.sub(r"\\(.)", lambda it: letters.get(str(it[1]), str(it[1])), field)
             for field in line.split("\t")] for line in lines]


@contextmanager
def recovered_server(release: Release, data: Path, wal: Path, target: Settings) -> Iterator[Server]:
    """A server that has recovered `data` to the target, with no prepared transaction left."""
    (data / "recovery.signal").touch()
    give_to_server(data / "recovery.signal")
    settings: Settings = {"restore_command": f"cp {wal}/%f %p", "hot_standby": "off",
                          "recovery_target_action": "promote", **target}
    with Server(release, data, settings) as server:
        deadline = time.monotonic() + 120
        while "database system is ready to accept" not in server.log:
            assert time.monotonic() < deadline and "is shut down" not in server.log, server.log
            time.sleep(0.005)
        server.sql("SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts \\gexec")
        yield server


def copy_to_files(server: Server, folder: Path) -> dict[str, bytes]:
    """COPY TO of every logged table, by the name that `walrows -o` gives its file."""
    make_directory(folder)
    names = server.sql(USER_TABLES.format("p")).splitlines()
    server.sql("SET TimeZone = 'UTC';" + "".join(
        f"COPY {name} TO '{folder}/{name}.tsv';" for name in names))
    return files_of(folder)


def files_of(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}
