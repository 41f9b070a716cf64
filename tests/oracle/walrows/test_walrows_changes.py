"""walrows --changes at wal_level=replica, against the server's rows and its logical decoding."""

import json
import re
import signal
import subprocess
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from harness import Server, copy_tree, make_directory
from harness.process import environment
from harness.random_sql import COLUMNS, SETUP, SHARED_TABLES, Client
from rows_support import SHOP, all_rows, text_rows
from waldump_support import json_lines

POSITION = "SELECT pg_current_wal_insert_lsn()"


def changes(tools, *arguments, status=0):
    return json_lines(tools.walrows("--changes", "--format=json", *arguments, status=status))


def test_the_random_workloads_changes_give_the_final_rows(release, workloads, tools, scratch):
    workload = workloads("random")
    from_backup = changes(tools, "-D", workload.base, "-p", workload.wal, "--memory=16MB")
    assert changes(tools, "-D", workload.primary, "-s", workload.start_lsn) == from_backup

    # The clients drop their own tables and add columns to them, which are no row changes.
    tables = defaultdict(Counter)
    drops = {(ddl["name"], transaction["last_lsn"]) for transaction in json_lines(tools.waldump(
        "-p", workload.wal, "-D", workload.base, "--transactions", "--json"))
        for ddl in transaction["ddl"] if ddl["action"] == "DROP"}
    last_drop = {name: lsn for name, lsn in sorted(drops, key=lambda drop: position(drop[1]))}
    for change in from_backup:
        if position(change["lsn"]) < position(last_drop.get(change["table"], "0/0")):
            continue
        rows = tables[change["table"].removeprefix("postgres.")]
        if change["op"] == "truncate":
            rows.clear()
        if change["old"] is not None:
            assert rows[first_columns(change["old"].values())] > 0, change
            rows[first_columns(change["old"].values())] -= 1
        if change["new"] is not None:
            rows[first_columns(change["new"].values())] += 1
    with Server(release, workload.copy_primary(scratch / "data")) as server:
        final = {name: Counter(first_columns(row) for row in text_rows(lines))
                 for name, lines in all_rows(server).items() if lines}
    assert {name: +rows for name, rows in tables.items() if +rows} == final
    assert {change["op"] for change in from_backup} == {"insert", "update", "delete", "truncate"}


def position(lsn):
    return tuple(int(half, 16) for half in lsn.split("/"))


def first_columns(values):
    return tuple(values)[:6]


TWIN_EXTRAS = """
UPDATE users SET visits = visits + 1, settings = settings || '{"x": 1}' WHERE id % 7 = 0;
UPDATE billing.invoices SET total = total + 1 WHERE id < 60;
DELETE FROM users WHERE id BETWEEN 39 AND 43;
UPDATE events SET day = day + 8 WHERE id % 9 = 0;
BEGIN; INSERT INTO hits VALUES ('a'); ALTER TABLE hits ADD extra int DEFAULT 5;
UPDATE hits SET n = 9 WHERE page = 'a'; ALTER TABLE hits DROP place;
ALTER TABLE hits RENAME n TO count; DELETE FROM hits WHERE page = 'p1';
ALTER TABLE hits ALTER count TYPE text; INSERT INTO hits (count) VALUES ('x'); COMMIT;
CREATE TABLE states (state billing.state); INSERT INTO states VALUES ('paid');
ALTER TYPE billing.state RENAME VALUE 'paid' TO 'settled'; INSERT INTO states VALUES ('settled');
VACUUM FULL pg_class, pg_attribute, pg_enum, billing.invoices;
DELETE FROM billing.invoices WHERE id % 20 < 3;
BEGIN; CREATE TABLE brief (a int); ALTER TABLE brief REPLICA IDENTITY FULL;
INSERT INTO brief VALUES (1); TRUNCATE brief; INSERT INTO brief VALUES (2); COMMIT;
ALTER TABLE brief RENAME TO short; UPDATE short SET a = 3; DROP TABLE short;
"""
DECODED_VALUE = re.compile(r"""("(?:[^"]|"")*"|[^\s\[]+)\[.*?\]:('(?:[^']|'')*'|\S+)""", re.S)


def decoded_row(text):
    """test_decoding leaves out an old row's nulls, and a new row's unchanged TOAST values."""
    bare = {"true": "t", "false": "f"}
    return {name.strip('"'): value[1:-1].replace("''", "'") if value[0] == "'"
            else bare.get(value, value)
            for name, value in DECODED_VALUE.findall(text) if value != "null"}


def decoded_changes(line):
    tables, operation, rest = re.fullmatch(r"table (.*?): ([A-Z]+):(.*)", line, re.S).groups()
    old, _, new = rest.removeprefix(" old-key:").partition(" new-tuple:")
    if operation == "INSERT":
        old, new = "", old
    old, new = decoded_row(old), decoded_row(new)
    new = {name: old[name] if value == "unchanged-toast-datum" else value
           for name, value in new.items()}
    return [(operation.lower(), "postgres." + table, old, new) for table in tables.split(", ")]


def test_they_equal_logical_decoding_of_a_twin(release, clusters, tools, scratch):
    script = Client(release.major, 0).script(60) + TWIN_EXTRAS
    # Logical decoding shows a materialized view's rows as a table's.
    script = re.sub(r".*(MATERIALIZED|UNLOGGED).*\n", "", script)
    setup = SHOP + SETUP.split("CREATE FUNCTION")[0] + "".join(
        f"CREATE TABLE {table} {COLUMNS};" for table in SHARED_TABLES)
    full = """SELECT format('ALTER TABLE %s REPLICA IDENTITY FULL', oid::regclass) FROM pg_class
              WHERE relkind = 'r' AND oid >= 16384 AND relreplident <> 'f' \\gexec\n"""
    with Server(release, clusters.create(scratch / "twin"), {"wal_level": "logical"}) as twin:
        twin.sql(setup + full + "SELECT pg_create_logical_replication_slot('s', 'test_decoding')")
        twin.sql(re.sub(r"(CREATE TABLE own_0 \(.*?\);)", lambda it: it[1] + full, script,
                        flags=re.S))
        lines = json.loads(twin.sql("""SET TimeZone = 'UTC'; SELECT json_agg(data) FROM
            pg_logical_slot_peek_changes('s', NULL, NULL) WHERE data LIKE 'table %'"""))
    expected = [change for line in lines for change in decoded_changes(line)]

    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        start = server.sql(setup + "CHECKPOINT;" + POSITION)
        server.sql(script + "CHECKPOINT")
        found = changes(tools, "-D", data, "-s", start)

    def without_nulls(row):
        return {name: value for name, value in (row or {}).items() if value is not None}

    assert len(expected) > 1000
    assert [(it["op"], it["table"], without_nulls(it["old"]), without_nulls(it["new"]))
            for it in found] == expected


def test_a_writer_sees_its_own_ddl_and_no_other_that_is_open(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data, {"wal_level": "logical"}) as server, ThreadPoolExecutor() as pool:
        start = server.sql(f"""CREATE SCHEMA shop; CREATE TYPE mood AS ENUM ('sad');
            CREATE TABLE shop.t (id int PRIMARY KEY, m mood); CREATE TABLE other (a int, b int);
            SELECT FROM pg_create_logical_replication_slot('s', 'test_decoding');
            CHECKPOINT; {POSITION}""")
        # The lock stops the DROP between the rows of its two columns.
        server.sql("""BEGIN; SELECT FROM pg_attribute WHERE attrelid = 'other'::regclass
                          AND attnum = 2 FOR UPDATE; PREPARE TRANSACTION 'lock'""")
        drop = pool.submit(server.sql, "DROP TABLE other")
        server.wait_for("SELECT count(*) = 1 FROM pg_locks WHERE NOT granted")
        server.sql("INSERT INTO shop.t VALUES (1, 'sad'); ROLLBACK PREPARED 'lock'")
        drop.result()
        server.sql("""BEGIN; INSERT INTO shop.t VALUES (2, 'sad');
            ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'; INSERT INTO shop.t VALUES (3, 'glad');
            ALTER SCHEMA shop RENAME TO store; INSERT INTO store.t VALUES (4, 'glad');
            PREPARE TRANSACTION 'rename';
            INSERT INTO shop.t VALUES (5, 'sad');
            BEGIN; CREATE TEMP TABLE mine (a int); INSERT INTO shop.t VALUES (6, 'sad'); COMMIT;
            COMMIT PREPARED 'rename'; INSERT INTO store.t VALUES (7, 'glad')""")
        found = changes(tools, "-D", data, "-s", start)
        lines = server.sql("""SELECT data FROM pg_logical_slot_peek_changes('s', NULL, NULL)
                              WHERE data LIKE 'table %'""").splitlines()
    assert [it["new"]["id"] for it in found] == list("1562347")
    assert [(it["op"], it["table"], {}, it["new"]) for it in found] == [
        change for line in lines for change in decoded_changes(line)]


@pytest.fixture(scope="session")
def afternoon(release, clusters, release_scratch):
    """A stopped cluster, a copy from before, and a few transactions in two databases."""
    home = make_directory(release_scratch / "afternoon")
    data = clusters.create(home / "data")
    with Server(release, data) as server:
        server.sql(SHOP + """CREATE DATABASE "o'ther" TEMPLATE postgres""")
    copy_tree(data, home / "before")
    with Server(release, data) as server:
        marks = [server.sql(f"""BEGIN; {sql}; SELECT pg_current_xact_id(); {ending};
                                SELECT pg_current_wal_insert_lsn(), clock_timestamp()""",
                            database=database).replace("\n", "|").split("|")
                 for database, sql, ending in [
            ("postgres", "UPDATE users SET name = E'new\\n', visits = 1 WHERE id = 10", "COMMIT"),
            ("postgres", "DELETE FROM hits", "ROLLBACK"),
            ("o'ther", "DELETE FROM hits WHERE page = 'p1' AND n = 1", "COMMIT"),
            ("postgres", """DELETE FROM users WHERE id IN (10, 41); TRUNCATE hits;
                UPDATE events SET day = 15 WHERE id = 1; INSERT INTO hits (n) VALUES (1), (1);
                UPDATE billing.invoices SET id = DEFAULT WHERE id = 80; UPDATE hits SET n = 2;
                ALTER TABLE users DROP tags, ADD plan text, ALTER token SET NOT NULL""", "COMMIT")]]
        final = [all_rows(server, database) for database in ("postgres", "o'ther")]
    return SimpleNamespace(data=data, before=home / "before", marks=marks, final=final,
                           source=["-D", home / "before", "-p", data / "pg_wal"])


@pytest.mark.one_release
def test_changes_can_be_chosen(afternoon, tools):
    (first, first_end, first_time), (aborted, *_) = afternoon.marks[:2]
    (other, other_end, _), (last, *_) = afternoon.marks[2:]

    def chosen(*options, status=0):
        return Counter((it["op"], it["table"].split(".")[-1], str(it["xid"]))
                       for it in changes(tools, *afternoon.source, *options, status=status))

    only_first = {("update", "users", first): 1}
    only_other = {("delete", "hits", other): 6}
    assert chosen("-x", first) == chosen("-e", first_end) == only_first
    assert chosen("--until", first_time) == only_first
    assert chosen("-d", "o'ther") == chosen("-s", first_end, "-e", other_end) == only_other
    assert chosen("-x", first, "-x", other) == only_first | only_other
    assert chosen("--since", first_time) == chosen() - Counter(only_first)
    assert chosen("-d", "postgres", "-t", "users", "--where", "ID=010") == only_first | {
        ("delete", "users", last): 1}
    assert chosen("-t", "postgres.public.events", "--op", "insert") == {
        ("insert", "events_late", last): 1}
    assert chosen("--op=truncate") == {("truncate", "hits", last): 1}
    assert "rolled back" in tools.walrows("--changes", *afternoon.source, "-x", aborted).stderr
    for options, message in [(["-x", 99999], "has not committed"), (["-t", "users"], "2 relations"),
                             (["--where", "nmae=1"], "nmae"), (["-d", "absent"], "no database")]:
        assert message in tools.walrows("--changes", *afternoon.source, *options, status=2).stderr


@pytest.mark.one_release
def test_a_line_for_reading_has_the_key_and_what_changed(afternoon, tools):
    xid = afternoon.marks[0][0]
    line = tools.walrows("--changes", "-D", afternoon.data, "-x", xid).stdout
    assert line.split(" UTC ")[1] == (f"xid {xid} UPDATE postgres.public.users id=10: "
                                      "name NULL -> 'new\\x0A', visits 0 -> 1\n")


@pytest.mark.one_release
def test_sql_repeats_the_changes(release, afternoon, tools, scratch):
    script = tools.walrows("--changes", *afternoon.source, "--format=sql").stdout
    with Server(release, copy_tree(afternoon.before, scratch / "data")) as server:
        server.client("psql", "-Xq", input=script)
        server.sql("ALTER TABLE users DROP tags, ADD plan text")
        assert [all_rows(server, name) for name in ("postgres", "o'ther")] == afternoon.final


@pytest.mark.one_release
def test_waldump_describes_columns_and_takes_a_database(afternoon, tools):
    def transactions(*options):
        return tools.waldump("--transactions", *afternoon.source, "-s", afternoon.marks[0][1],
                             *options).stdout.splitlines()

    assert transactions("-d", "postgres")[-1].endswith(
        "; ALTER postgres.public.users ALTER COLUMN token SET NOT NULL"
        "; ALTER postgres.public.users DROP COLUMN tags"
        "; ALTER postgres.public.users ADD COLUMN plan")
    [line] = transactions("-d", "o'ther")
    assert line.startswith(f"xid {afternoon.marks[2][0]}: commit")
    assert json.loads(transactions("--json")[-1])["columns"][1] == {
        "action": "DROP", "table": "postgres.public.users", "column": "tags"}


@pytest.mark.one_release
def test_what_cannot_be_known_is_marked_and_a_backup_supplies_it(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", settings={"full_page_writes": "off"})
    with Server(release, data) as server:
        server.sql(SHOP)
    before = copy_tree(data, scratch / "before")
    with Server(release, data) as server:
        xid = server.sql("""BEGIN; UPDATE billing.invoices SET total = 1 WHERE id = 40;
            INSERT INTO hits (page) VALUES ('new'); SELECT pg_current_xact_id(); COMMIT;
            VACUUM billing.invoices; CHECKPOINT""")
        result = tools.walrows("--changes", "-F", "json", "-D", data, "-x", xid, status=1)
    update, insert = json_lines(result)
    assert update["old"]["total"] == {"unavailable": True} and insert["new"]["page"] == "new"
    assert "a backup from before" in result.stderr and "1 change wholly" in result.stderr
    update, _ = changes(tools, "-D", before, "-p", data / "pg_wal", "-x", xid)
    assert (update["old"]["total"], len(update["new"]["notes"])) == ("50.00", 9000)
    undo = tools.walrows("--undo", "-D", data, "-x", xid, status=1).stdout
    assert "1 row of postgres.billing.invoices cannot be undone" in undo


@pytest.mark.one_release
def test_recycled_wal_is_named(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", settings={"wal_keep_size": 0})
    with Server(release, data) as server:
        xid = server.sql("CREATE TABLE t AS SELECT pg_current_xact_id() x; TABLE t")
        server.sql("BEGIN; INSERT INTO t VALUES ('1'); PREPARE TRANSACTION 'slow';"
                   + "SELECT pg_switch_wal(); CHECKPOINT;" * 3 + "COMMIT PREPARED 'slow'")
        assert "-p" in tools.walrows("--changes", "-D", data, "-x", xid, status=1).stderr
        assert "is partial" in tools.walrows("--changes", "-D", data, status=1).stderr
        assert "unavailable" in tools.walrows("--changes", "-D", data, "--since", "2001-01-01",
                                              status=1).stderr


@pytest.mark.one_release
def test_following_a_server(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        start = server.sql(f"CHECKPOINT; {POSITION}")
        with subprocess.Popen([tools.walrows.path, "--changes", "-F", "json", "-D", data, "-f",
                               "-s", start], stdout=subprocess.PIPE, env=environment()) as reader:
            try:
                for sql, row in [
                        ("CREATE TABLE t AS SELECT 1 a", {"a": "1"}),
                        ("""BEGIN; ALTER TABLE t ADD b text; UPDATE t SET b = 'x';
                            PREPARE TRANSACTION 'p'; SELECT pg_switch_wal(), pg_sleep(0.5);
                            COMMIT PREPARED 'p'""", {"a": "1", "b": "x"})]:
                    server.sql(sql)
                    assert json.loads(reader.stdout.readline())["new"] == row
            finally:
                reader.send_signal(signal.SIGINT)
        assert reader.returncode == 0
