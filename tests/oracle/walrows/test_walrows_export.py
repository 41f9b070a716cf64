"""walrows's tables, against COPY TO on a server that recovered to the same target."""

import json
import os
import pty
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from harness import Server, copy_tree, make_directory
from harness.compare import snapshot
from harness.incident import archive_everything, archive_settings
from harness.workload import tablespace_of
from rows_support import (SHOP, SHOP_TABLES, USER_TABLES, copy_out, copy_to_files, files_of,
                          recovered_server)
from waldump_support import json_lines

HOSTILE = r'''
CREATE SCHEMA "../a b";
CREATE TYPE "../a b"."select" AS ENUM ('$do$', E'\n\\.\n', ':''x'' y');
CREATE TABLE "../a b"."we""ird
\q/%" ("from" text PRIMARY KEY, "a,b
" "../a b"."select", ":x" int);
INSERT INTO "../a b"."we""ird
\q/%" VALUES ('\.', '$do$', -1), (E'\n\\.\n\\! false', E'\n\\.\n', 2), ('=1+1', NULL, NULL),
             (E'\x1b[2J\r\b\f\x0b', ':''x'' y', 3), ('', NULL, 4), ('\N', NULL, 5);
CREATE TABLE lone AS SELECT unnest(ARRAY['\.', '', NULL, ' @x']) AS "=only";
CREATE TABLE nothing (); INSERT INTO nothing DEFAULT VALUES;
CREATE EXTENSION cube;
CREATE TABLE strange AS SELECT 1 AS id, cube(1) AS shape;
CREATE UNLOGGED TABLE fleeting AS SELECT 1 AS id;
CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1;
\c latin
CREATE TABLE words AS SELECT 'déjà' AS "mot é";
CREATE TABLE lone (a int);
'''
WEIRD = '"../a b"."we""ird\n\\q/%"'

LATER = """
ALTER TABLE users ADD plan text NOT NULL DEFAULT 'free', ADD score float8[] DEFAULT '{1.5}';
ALTER TABLE users DROP admin;
UPDATE users SET plan = 'pro', visits = 3 WHERE id % 10 = 0;
ALTER TYPE billing.state RENAME VALUE 'paid' TO 'settled';
DELETE FROM billing.invoices WHERE id % 9 = 0;
VACUUM FULL pg_attribute, pg_class, billing.invoices;
UPDATE billing.invoices SET notes = noise(id::int, 7000) WHERE id % 31 = 0;
ALTER TABLE hits ALTER n TYPE numeric;
UPDATE events SET day = day + 5 WHERE id % 4 = 0;
BEGIN; DELETE FROM users; ROLLBACK;
BEGIN; INSERT INTO hits VALUES ('prepared'); PREPARE TRANSACTION 'open';
"""


@pytest.fixture(scope="session")
def shop(release, clusters, release_scratch):
    """A backup, and an archive in which its tables are altered, and at last dropped."""
    home = make_directory(release_scratch / "exported-shop")
    archive = make_directory(home / "archive")
    data = clusters.create(home / "primary", checksums=True)
    with Server(release, data, archive_settings(archive)) as server:
        server.sql(SHOP + HOSTILE)
        server.client("pg_basebackup", "-D", home / "backup", "--checkpoint=fast", "--no-sync")
        server.sql(LATER)
        names = ("users", "billing.invoices", "events_early", "hits", "lone", "nothing", WEIRD)
        copies = {(name, options): copy_out(server, name, options) for name in names
                  for options in ("", "(FORMAT csv, HEADER)")}
        whole = {name: copy_out(server, f"(TABLE {name})") for name in (*SHOP_TABLES, WEIRD)}
        sizes = server.sql("""
            SELECT pg_relation_size(oid) + coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0)
            FROM pg_class WHERE relname IN ('users', 'invoices') ORDER BY relname""").split()
        xid = server.sql("""ROLLBACK PREPARED 'open'; BEGIN; DROP TABLE billing.invoices, events;
                            TRUNCATE hits; ALTER TABLE users RENAME TO people;
                            SELECT pg_current_xact_id(); COMMIT""")
        archive_everything(server)
    source = ["-D", home / "backup", "-p", archive]
    return SimpleNamespace(source=source, before=[*source, "--target-xid", xid, "--exclusive"],
                           copies=copies, whole=whole, sizes=sizes, home=home, primary=data)


def test_tables_are_those_of_the_target(shop, tools):
    before = snapshot(shop.home / "backup")
    for (name, options), expected in shop.copies.items():
        arguments = ["--format=csv", "--header"] if options else []
        assert tools.walrows(*shop.before, "-d", "postgres", "-t", name,
                             *arguments).stdout == expected
    assert tools.walrows(*shop.before, "-t", "events").stdout == shop.whole["events"]
    assert tools.walrows(*shop.source, "-t", "hits").stdout == ""
    assert snapshot(shop.home / "backup") == before


def test_a_script_recreates_dropped_tables(release, shop, clusters, tools, scratch):
    with Server(release, clusters.create(scratch / "data")) as server:
        for name, expected in shop.whole.items():
            script = tools.walrows(*shop.before, "-t", name, "--format", "sql").stdout
            server.client("psql", "-Xq", input=script)
            assert copy_out(server, f"(TABLE {name})") == expected
        server.client("psql", "-Xq", input=tools.walrows(
            *shop.before, "-t", "invoices", "--format=sql", "--into", "public.again").stdout)
        assert copy_out(server, "again") == shop.whole["billing.invoices"]
        assert server.sql("""
            SELECT string_agg(format_type(atttypid, atttypmod) || CASE WHEN attnotnull THEN '!'
                              ELSE '' END, ' ' ORDER BY attnum)
            FROM pg_attribute WHERE attrelid = 'again'::regclass AND attnum BETWEEN 1 AND 5;
            SELECT pg_get_constraintdef(oid) FROM pg_constraint
            WHERE conrelid = 'events'::regclass AND contype = 'p'""").splitlines() == [
                "bigint! bigint! billing.state billing.cents billing.address",
                "PRIMARY KEY (id, day)"]


def interesting_positions(release, workload):
    """Inside a transaction's DDL, just after a PREPARE, and anywhere."""
    dump = release.waldump("-p", workload.wal, "-s", workload.start_lsn, "-e", workload.end_lsn)
    lines = dump.stdout.splitlines()
    chance = random.Random(release.name)
    for mark in "rmgr: Storage", "desc: PREPARE", "rmgr: Heap":
        line = chance.choice([line for line in lines[len(lines) // 5:] if mark in line])
        yield re.search(r"lsn: (\S+),", line)[1]


def test_the_random_workload_at_random_positions(release, workloads, tools, scratch):
    workload = workloads("random")
    for number, lsn in enumerate(interesting_positions(release, workload)):
        data = workload.copy_base(scratch / f"data{number}")
        with recovered_server(release, data, workload.wal, {"recovery_target_lsn": lsn}) as server:
            expected = copy_to_files(server, scratch / f"server{number}")
            unlogged = server.sql(USER_TABLES.format("u")).splitlines()
        result = tools.walrows("-D", workload.base, "-p", workload.wal, "--target-lsn", lsn, "-N",
                               "-o", scratch / f"out{number}", "--memory=16MB",
                               status=2 if unlogged else 0)
        assert result.stderr.count("is unlogged") == len(unlogged)
        assert files_of(scratch / f"out{number}") == expected
        assert sum(map(len, expected.values())) > 10_000


def test_a_running_server_gives_one_consistent_state(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", checksums=True, settings={"shared_buffers": "1MB"})
    with Server(release, data) as server, ThreadPoolExecutor(1) as pool:
        server.client("pgbench", "--initialize", "--quiet")
        load = pool.submit(server.client, "pgbench", "--client=2", "--time=600", "--rate=1000",
                           "--no-vacuum", status=None)
        seen = []
        try:
            server.wait_for("SELECT count(*) > 20 FROM pgbench_history")
            for step in "SELECT", "CHECKPOINT", "VACUUM FULL pgbench_tellers, pg_class":
                server.sql(step)
                tools.walrows("-D", data, "-o", scratch / "out", "-N", "--memory=16MB")
                rows = {name.split("_")[1][:-4]: [line.split(b"\t") for line in text.splitlines()]
                        for name, text in files_of(scratch / "out").items()}
                sums = {sum(int(row[column]) for row in rows[table]) for table, column in
                        [("accounts", 2), ("tellers", 2), ("branches", 1), ("history", 3)]}
                assert len(sums) == 1 and len(rows["accounts"]) == 100_000
                seen.append(len(rows["history"]))
        finally:
            server.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                       "WHERE application_name = 'pgbench'")
            load.result()
    assert 20 < seen[0] < seen[-1]


@pytest.mark.one_release
@pytest.mark.since(15)
def test_a_crashed_cluster_with_a_tablespace(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql(f"""CREATE TABLESPACE attic LOCATION '{make_directory(scratch / "attic")}';
            CREATE DATABASE first; \\c first
            CREATE TABLE t TABLESPACE attic AS SELECT generate_series(1, 999) n; CHECKPOINT;
            DELETE FROM t WHERE n % 2 = 0; \\c postgres
            CREATE DATABASE second TEMPLATE first STRATEGY file_copy;
            \\c second \\\\ UPDATE t SET n = -n WHERE n < 50""")
        expected = copy_out(server, "t", database="second")
        server.crash()
    assert tools.walrows("-D", data, "-d", "second", "-t", "t").stdout == expected
    assert "first.public.t, second" in tools.walrows("-D", data, "-t", "t", status=2).stderr


def test_a_backup_whose_tablespace_is_elsewhere(incident, tools, scratch):
    with incident.recovering_server(incident.copy_backup(scratch / "data"),
                                    {"recovery_target_time": incident.bad_time,
                                     "recovery_target_inclusive": "off"}) as server:
        expected = {name: copy_out(server, name) for name in ("orders", "stock")}
    source = ["-D", incident.backup, "-p", incident.archive, "--target-time", incident.bad_time,
              "--exclusive"]
    assert tools.walrows(*source, "-t", "orders").stdout == expected["orders"]
    assert "-T" in tools.walrows(*source, "-t", "stock", status=2).stderr
    assert tools.walrows(*source, "-t", "stock", "-T",
                         f"{incident.attic}={tablespace_of(incident.backup)}"
                         ).stdout == expected["stock"]


@pytest.mark.one_release
def test_json_has_each_value_as_its_text(shop, tools):
    rows = json_lines(tools.walrows(*shop.before, "-t", WEIRD, "--format=json"))
    assert rows[1] == {"from": "\n\\.\n\\! false", "a,b\n": "\n\\.\n", ":x": "2"}
    assert [row["from"] for row in rows[2:]] == ["=1+1", "\x1b[2J\r\b\f\v", "", "\\N"]
    assert rows[2][":x"] is None
    assert json.loads(tools.walrows(*shop.before, "-t", "words", "-F", "json").stdout) == {
        "mot é": "déjà"}
    assert tools.walrows(*shop.before, "-t", "words").stdout.encode(
        errors="surrogateescape") == "déjà\n".encode("latin1")


@pytest.mark.one_release
def test_a_folder_gets_the_tables_that_can_be_read(shop, tools, scratch):
    assert "choose one with -d" in tools.walrows(*shop.before, "-o", scratch / "no",
                                                 status=2).stderr
    result = tools.walrows(*shop.before, "-d", "postgres", "-o", scratch / "out", status=2)
    assert "column shape" in result.stderr and "public.cube" in result.stderr
    assert "fleeting is unlogged" in result.stderr
    files = files_of(scratch / "out")
    assert sorted(files) == [
        '%2E%2E%2Fa b.we"ird%0A%5Cq%2F%25.tsv', "billing.invoices.tsv", "public.events_early.tsv",
        "public.events_late.tsv", "public.hits.tsv", "public.lone.tsv", "public.nothing.tsv",
        "public.users.tsv"]
    assert files["public.users.tsv"].decode() == shop.copies["users", ""]
    assert {path.stat().st_mode & 0o77 for path in (scratch / "out").iterdir()} == {0}

    def run_shard(number):
        tools.walrows(*shop.before, "-d", "postgres", "-o", scratch / str(number), "-N",
                      "--shard", f"{number}/3", status=None)
        return files_of(scratch / str(number))

    shards = [run_shard(number) for number in (1, 2, 3)]
    assert sum(map(len, shards)) == len(files) > max(map(len, shards))
    assert shards[0] | shards[1] | shards[2] == files


@pytest.mark.one_release
def test_other_columns_and_raw_bytes_get_round_an_unknown_type(shop, tools):
    assert tools.walrows(*shop.before, "-t", "strange", status=2).stdout == ""
    assert tools.walrows(*shop.before, "-t", "strange", "--columns", "ID, id").stdout == "1\t1\n"
    assert tools.walrows(*shop.before, "-t", "strange", "--raw", "-F", "csv"
                         ).stdout == "1,\\x01000080000000000000f03f\n"


@pytest.mark.one_release
def test_cells_are_guarded_for_a_spreadsheet(shop, tools):
    guarded = ["-d", "postgres", "--format=csv", "--header", "--for-spreadsheet"]
    assert tools.walrows(*shop.before, *guarded, "-t", "lone"
                         ).stdout == '\'=only\n"\\."\n""\n\n\' @x\n'
    lines = tools.walrows(*shop.before, *guarded, "-t", WEIRD).stdout
    assert "\n'=1+1,,\n" in lines and ",-1\n" in lines


@pytest.mark.one_release
def test_a_terminal_gets_no_control_character(shop, tools):
    ours, theirs = pty.openpty()
    subprocess.run([tools.walrows.path, *shop.before, "-t", WEIRD], stdout=theirs, check=True)
    shown = os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert b"\x1b" not in shown and b"\\x1B[2J" in shown


@pytest.mark.one_release
def test_the_list_has_the_tables_and_sizes_of_that_moment(shop, tools):
    listed = {table["table"]: table
              for table in json_lines(tools.walrows(*shop.before, "--list", "--format=json"))}
    assert [str(listed[name]["bytes"]) for name in
            ("postgres.billing.invoices", "postgres.public.users")] == shop.sizes
    assert listed["postgres.public.events"]["kind"] == "partitioned table"
    assert "bytes" not in listed["postgres.public.fleeting"]
    at_end = tools.walrows(*shop.source, "--list", "-d", "postgres").stdout
    assert "people" in at_end and "invoices" not in at_end and "latin" not in at_end


@pytest.mark.one_release
def test_a_refusal_says_what_to_do(shop, tools, scratch):
    def refusal(*arguments, status=2):
        result = tools.walrows(*arguments, status=status)
        assert result.stdout == ""
        return result.stderr

    target = re.search(r"use (.*) to stop", refusal(*shop.source, "-t", "invoices"))[1].split()
    assert tools.walrows(*shop.source, "-t", "invoices", *target
                         ).stdout == shop.copies["billing.invoices", ""]
    assert "is named postgres.public.users" in refusal(*shop.before, "-t", "people")
    assert "--list" in refusal(*shop.source, "-t", "absent")
    assert "does not reach" in refusal(*shop.source, "-t", "hits", "--target-xid", 99999)
    start = re.search(r"LOCATION: (\S+)", (shop.home / "backup" / "backup_label").read_text())[1]
    assert "consistent only" in refusal(*shop.source, "-t", "hits", "--target-lsn", start)
    assert "-o DIR" in refusal(*shop.before, "-t", "hits", "-t", "users")
    assert tools.walrows("-D", shop.primary, "-t", "fleeting").stdout == "1\n"

    # A file of a later time than the WAL must not pass for the table of the target.
    mixed = copy_tree(shop.home / "backup", scratch / "mixed")
    (mixed / "backup_manifest").unlink()
    path = json_lines(tools.walrows("-D", mixed, "--list", "-F", "json", "-d", "postgres"))[-1]
    copy_tree(shop.primary / path["file"], mixed / path["file"])
    assert "of a later time" in refusal("-D", mixed, "-t", path["table"], status=1)
