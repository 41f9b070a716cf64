"""Tables as they are: the rows, keys, sequences and catalogs are what the server would make."""

import os
import random
import resource
import subprocess

import pytest

from harness import Server, assert_same_logged_files, configure, copy_tree, recover
from harness.compare import snapshot
from walload_schemas import SHARED, RandomTable
from walload_support import (EXTENSIONS, PAGE_SIZE, assert_all_sound, copy_text, load, prepare,
                             wide_text, write_input)

TABLES = int(os.environ.get("WALKIT_LOAD_SCHEMAS", 8))


def contents(schema, tables):
    """Each leaf's rows, and the state of each sequence."""
    return f"SET search_path = {schema}, public;" + "".join(
        f"""SELECT tableoid::regclass::text, count(*), md5(string_agg(t::text, '' ORDER BY id))
            FROM {table.name} t GROUP BY 1 ORDER BY 1;""" for table in tables)


def index_pages(path):
    """Without what differs between two builds: LSN, checksum and the hole."""
    content = path.read_bytes()
    pages = [content[at:at + PAGE_SIZE] for at in range(0, len(content), PAGE_SIZE)]
    return [page[10:int.from_bytes(page[12:14], "little")]
            + page[int.from_bytes(page[14:16], "little"):] for page in pages]


def test_random_schemas_get_the_rows_that_copy_gives(release, clusters, tools, scratch):
    chooser = random.Random(int(os.environ.get("WALKIT_SEED", release.major * 100 + release.minor)))
    tables = [RandomTable(f"t{number}", chooser) for number in range(TABLES)]
    files = {table.name: [write_input(scratch / f"{table.name}.{turn}",
                                      copy_text(table.rows(count)))
                          for turn, count in enumerate((1500, 300))] for table in tables}
    data = clusters.create(scratch / "data", checksums=True)
    schema = "".join(table.script for table in tables)
    expected = prepare(release, data, f"""{EXTENSIONS} {SHARED}
        CREATE SCHEMA ours; SET search_path = ours, public; {schema}
        CREATE SCHEMA theirs; SET search_path = theirs, public; {schema}""" + "".join(
        f"COPY {table.name} ({', '.join(table.given)}) FROM '{path}';"
        for table in tables for path in files[table.name]) + f"""
        VACUUM pg_class; {contents("theirs", tables)}""")
    base = copy_tree(data, scratch / "base")

    for table in tables:
        first, second = files[table.name]
        options = ("--columns", ", ".join(table.given))
        load(tools, data, f"ours.{table.name}", *options,
             chooser.choice(("--freeze", "--no-freeze")),
             first)
        load(tools, data, f"ours.{table.name}", *options, second)
    end = release.controldata(data)["Latest checkpoint location"]

    replayed = copy_tree(base, scratch / "replayed")
    tools.walreplay("-D", replayed, "-p", data / "pg_wal", "-N")
    assert_same_logged_files(data, replayed, checksums=False)
    tools.pagediff("--check", data)

    sequences = """SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = '{}'
                   ORDER BY 1"""
    with Server(release, data) as primary:
        write_input(base / "standby.signal", "")
        configure(base, {"primary_conninfo": f"host={primary.socket} user=postgres"})
        with Server(release, base) as standby:
            standby.wait_for(f"SELECT pg_last_wal_replay_lsn() > '{end}'")
            assert standby.sql(contents("ours", tables)) == expected
            assert standby.sql(sequences.format("ours")) == primary.sql(sequences.format("theirs"))
            standby.sql("SELECT pg_promote()")  # A standby refuses the parent check's lock.
            assert_all_sound(standby)

        assert primary.sql(contents("ours", tables)) == expected
        assert primary.sql(sequences.format("ours")) == primary.sql(sequences.format("theirs"))
        assert_all_sound(primary)
        counts = """SELECT relname, relpages, reltuples FROM pg_class
                    WHERE relnamespace = 'ours'::regnamespace AND relkind IN ('r', 'i')
                    AND reltuples > 0 ORDER BY 1"""
        paths = """SELECT pg_relation_filepath(oid) FROM pg_class
                   WHERE relnamespace = 'ours'::regnamespace AND relkind = 'i' ORDER BY oid"""
        loaded_counts = primary.sql(counts)
        built = [index_pages(data / path) for path in primary.sql(paths).split()]
        primary.sql("REINDEX SCHEMA ours; CHECKPOINT")
        assert built == [index_pages(data / path) for path in primary.sql(paths).split()]
        primary.sql("ANALYZE")
        assert loaded_counts == primary.sql(counts) != ""


@pytest.mark.one_release
def test_a_recovery_that_ends_inside_a_load_shows_nothing_of_it(release, clusters, tools, scratch):
    chooser = random.Random(release.major)
    data = clusters.create(scratch / "data", checksums=True)
    prepare(release, data, f"""{EXTENSIONS}
        CREATE TABLE t (id serial PRIMARY KEY, v text) PARTITION BY HASH (id);
        CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
        ALTER TABLE t ALTER v SET STORAGE external; INSERT INTO t VALUES (0, 'old')""")
    base = copy_tree(data, scratch / "base")
    start = release.controldata(data)["Latest checkpoint location"]
    result = load(tools, data, "t", "--columns", "v", "--freeze", "-",
                  input=copy_text([wide_text(chooser, 2100)] for _ in range(1100)))
    assert "not frozen in 1 partition" in result.stderr
    log = release.waldump("-p", data / "pg_wal", "-s", start, "-e",
                          release.controldata(data)["Latest checkpoint location"]).stdout
    positions = [line.split("lsn: ")[1].split(",")[0] for line in log.splitlines()]
    # Among the rows, and just before the commit.
    for position in (positions[len(positions) * 9 // 10], positions[-2]):
        stopped = copy_tree(base, scratch / f"to-{position.replace('/', '-')}")
        recover(release, stopped, data / "pg_wal", {"recovery_target_lsn": position}, flushed=False)
        write_input(stopped / "recovery.signal", "")
        with Server(release, stopped, {"restore_command": f"cp {data}/pg_wal/%f %p",
                                       "recovery_target_lsn": position,
                                       "recovery_target_action": "promote"}) as server:
            server.wait_for("SELECT NOT pg_is_in_recovery()")
            assert server.sql("TABLE t; VACUUM t; SET enable_seqscan = off; SELECT id FROM t") \
                == "0|old\n0"
            assert_all_sound(server)


@pytest.mark.one_release
def test_a_session_on_a_standby_sees_the_new_files(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
    follower = copy_tree(data, scratch / "standby")
    write_input(follower / "standby.signal", "")
    load(tools, data, "t", "-", input="2\n3\n")
    end = release.controldata(data)["Latest checkpoint location"]
    with Server(release, data) as primary, Server(release, follower) as standby:
        assert standby.sql(f"""
            SET enable_seqscan = off; PREPARE keys AS SELECT max(id) FROM t; EXECUTE keys;
            ALTER SYSTEM SET primary_conninfo = 'host={primary.socket} user=postgres';
            SELECT pg_reload_conf();
            DO $$ BEGIN WHILE pg_last_wal_replay_lsn() <= '{end}' LOOP PERFORM pg_sleep(0.02);
                  END LOOP; END $$;
            EXECUTE keys""") == "1\nt\n3"


@pytest.mark.one_release
def test_a_thousand_partitions_need_little_memory_and_few_files(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", segment_mb=16,
                           settings={"max_locks_per_transaction": 512})
    prepare(release, data, f"""{EXTENSIONS}
        CREATE TABLE t (k int, id int, v char(200)) PARTITION BY LIST (k);
        SELECT format('CREATE TABLE p%s PARTITION OF t FOR VALUES IN (%1$s)', n)
        FROM generate_series(0, 999) n \\gexec
        ALTER TABLE t ADD PRIMARY KEY (k, id)""")
    # First each partition in turn gets many rows, and then all get some at once.
    rows = write_input(scratch / "rows", copy_text(
        (n // 150 if n < 150_000 else n % 1000, n, "") for n in range(200_000)))
    process = subprocess.Popen(
        ["/usr/bin/time", "-f", "%M", tools.walload.path, "-D", data, "-d", "postgres", "-t", "t",
         "-N", "-j2", "--memory", "16MB", "--freeze", rows],
        stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200)))
    report, peak = process.communicate()
    assert "built 1000 indexes" in report, peak
    assert int(peak) < 200 << 10 or "sanitize" in str(tools.build)
    with Server(release, data) as server:
        assert server.sql("""
            SELECT count(*), count(DISTINCT tableoid), bool_and(tableoid::regclass::text = 'p' || k)
            FROM t;
            SELECT sum(reltuples), bool_and(relallvisible = relpages) FROM pg_class
            WHERE relname ~ '^p[0-9]+$'""") == "200000|1000|t\n200000|t"
        assert_all_sound(server)  # The indexes of pg_class have split many times.


@pytest.mark.one_release
def test_a_partition_takes_only_its_own_rows(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, """
        CREATE TABLE t (a int, b text) PARTITION BY RANGE (a);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (10) PARTITION BY LIST (lower(b));
        CREATE TABLE low_x (b text, a int);
        ALTER TABLE low ATTACH PARTITION low_x FOR VALUES IN ('x');
        CREATE TABLE low_rest PARTITION OF low DEFAULT;
        CREATE TABLE odd (a text) PARTITION BY LIST (md5(a));
        CREATE TABLE odd_all PARTITION OF odd DEFAULT""")
    before = snapshot(data)
    for table, row, cause in (
            ("t", "10\tx", "line 1: public.t has no partition for the key (10)"),
            ("t", "\\N\tx", "no partition for the key (null)"),
            ("low", "-1\tx", "the key (-1) is outside the bounds of partition public.low"),
            ("low_x", "y\t1", "the key (y) is outside"),
            ("low_x", "x\t10", "the key (10) is outside"),
            ("low_rest", "1\tX", "the key (x) is outside"),
            ("odd", "a", "partition key cannot be evaluated, because it calls the function md5"),
            ("odd_all", "a", "cannot apply the partition bound")):
        assert cause in load(tools, data, table, "-", input=row, status=2).stderr
    assert snapshot(data) == before
    load(tools, data, "low_x", "-", input="X\t1")
    load(tools, data, "low", "-", input="2\tx\n3\ty")
    assert "skipped the partition bound" in load(tools, data, "odd_all", "--trust", "-",
                                                 input="a").stdout
    assert prepare(release, data, "SELECT tableoid::regclass, * FROM t ORDER BY a") \
        == "low_x|1|X\nlow_x|2|x\nlow_rest|3|y"


def test_defaults_of_the_moment_and_sequences(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data", settings={"timezone": "Pacific/Kiritimati"})
    unlogged = "UNLOGGED" if release.major >= 15 else ""
    prepare(release, data, f"""
        CREATE EXTENSION "uuid-ossp"; CREATE SEQUENCE ring MINVALUE 1 MAXVALUE 3 START 2 CYCLE;
        CREATE {unlogged} SEQUENCE quick; CREATE SEQUENCE short MAXVALUE 2;
        CREATE TABLE t (id bigserial, v text, at timestamptz(3) DEFAULT now(),
            local timestamp DEFAULT CURRENT_TIMESTAMP, today date DEFAULT CURRENT_DATE,
            utc timestamp DEFAULT (now() AT TIME ZONE 'utc'), u uuid DEFAULT gen_random_uuid(),
            w text DEFAULT uuid_generate_v4()::text, turn int DEFAULT nextval('ring'),
            code text DEFAULT 'no-' || nextval('quick')::text);
        CREATE TABLE few (id int DEFAULT nextval('short'), v text); SELECT nextval('t_id_seq')""")
    assert "sequence public.short has no value after 2" in load(
        tools, data, "few", "--columns", "v", "-", input="a\nb\nc\n", status=2).stderr
    assert 'it lacks "v"' in load(tools, data, "t", "--header", "-", input="at\n", status=2).stderr
    load(tools, data, "t", "--header", "-",
         input="V\n" + "".join(f"{n}\n" for n in range(2, 90002)))
    assert prepare(release, data, """
        SELECT count(DISTINCT u), count(DISTINCT w), count(DISTINCT at), bool_and(id::text = v),
            bool_and(at BETWEEN now() - interval '1 hour' AND now()),
            bool_and(local::timestamptz(3) = at), bool_and(today = local::date),
            bool_and(utc = local - interval '14 hours'), bool_and(turn = (id - 1) % 3 + 1),
            bool_and(code = 'no-' || id - 1), bool_and(u::text ~ '^.{14}4.{4}[89ab]')
        FROM t; SELECT nextval('t_id_seq'), nextval('ring'), nextval('quick'), nextval('short')
        """) == "90000|90000|1" + "|t" * 8 + "\n90002|2|90001|1"


def test_foreign_keys_are_checked_against_old_and_new_rows(release, clusters, tools, scratch):
    long_name = random.Random(1).randbytes(1200).hex()
    data = clusters.create(scratch / "data")
    prepare(release, data, f"""CREATE EXTENSION citext;
        CREATE TABLE parent (n numeric, c char(3), e citext UNIQUE, name text UNIQUE,
            UNIQUE (n, c));
        INSERT INTO parent VALUES (1.0, 'a', 'Mail', '{long_name}'), (2, 'b', 'gone', 'gone');
        DELETE FROM parent WHERE n = 2;
        BEGIN; INSERT INTO parent (e) VALUES ('undone'); ROLLBACK;
        CREATE TABLE child (n numeric, c char(5), e citext REFERENCES parent (e),
            name varchar REFERENCES parent (name),
            CONSTRAINT pair FOREIGN KEY (n, c) REFERENCES parent (n, c) MATCH FULL);
        CREATE TABLE tree (id int PRIMARY KEY, up bigint CONSTRAINT up REFERENCES tree)
            PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF tree FOR VALUES FROM (0) TO (5);
        CREATE TABLE high (up bigint, id int NOT NULL);
        ALTER TABLE tree ATTACH PARTITION high DEFAULT;
        INSERT INTO tree VALUES (0, NULL)""")
    before = snapshot(data)
    good = f"1.000,a,MAIL,{long_name}\n,,,\n"
    for row, cause in (("2,b,,", '"pair": public.parent has no row with the key (2, b)'),
                       ("1,,,", "MATCH FULL"), (",,undone,", "the key (undone)"),
                       (",,,gone", "the key (gone)"), (f",,,{long_name[:-1]}", "child_name_fkey")):
        error = load(tools, data, "child", "--format", "csv", "--trust", "-",
                     input=good + row + "\n", status=2).stderr
        assert "line 3" in error and cause in error
    # More keys than 16 MB hold. Each row refers to a later one.
    count = 130_000 if (release.major, release.minor) == (18, 6) else 50
    chain = "".join(f"{n}\t{n + 1}\n" for n in range(1, count))
    assert f'line {count - 1}: the row violates the foreign key "up"' in load(
        tools, data, "tree", "--memory", "16MB", "-", input=chain, status=2).stderr
    assert snapshot(data) == before
    load(tools, data, "tree", "--memory", "16MB", "-", input=f"{chain}{count}\t0\n")
    load(tools, data, "child", "--format", "csv", "-", input=good)
    assert prepare(release, data, "SELECT count(*) FROM tree; SELECT count(*) FROM child") \
        == f"{count + 1}\n2"


@pytest.mark.one_release
def test_tables_that_refer_to_each_other_load_if_one_key_is_skipped(release, clusters, tools,
                                                                    scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, """
        CREATE TABLE store (id int PRIMARY KEY CHECK (id > 0), boss int NOT NULL);
        CREATE TABLE staff (id int PRIMARY KEY, store int NOT NULL REFERENCES store);
        ALTER TABLE store ADD CONSTRAINT boss FOREIGN KEY (boss) REFERENCES staff;
        CREATE TRIGGER fire BEFORE UPDATE ON staff
            FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()""")
    skipping = ("--skip-foreign-keys", "-")
    for table, options, row, cause in (("store", ["-"], "1\t2", "or use --skip-foreign-keys"),
                                       ("store", skipping, "0\t2", '"store_id_check"'),
                                       ("staff", skipping, "2\t1", 'the trigger "fire"')):
        assert cause in load(tools, data, table, *options, input=row, status=2).stderr
    assert 'skipped the foreign key "boss"' in load(tools, data, "store", *skipping,
                                                    input="1\t2").stdout
    load(tools, data, "staff", "--trust", "-", input="2\t1")
    assert prepare(release, data, "SELECT * FROM store JOIN staff ON staff.id = boss") == "1|2|2|1"


def test_trust_and_deferred_indexes_say_what_is_left(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    prepare(release, data, f"""{EXTENSIONS}
        CREATE DOMAIN mail AS text CHECK (strpos(VALUE, '@') > 0);
        CREATE TABLE t (a int PRIMARY KEY CHECK (a > 0), j jsonb,
            m mail CONSTRAINT odd CHECK (md5(m) > ''));
        CREATE INDEX "By ""j" ON t USING gin (j); CREATE INDEX "select" ON t (md5(m));
        CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN RAISE SQLSTATE ''22012''; END';
        CREATE TRIGGER audit AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION fail();
        CREATE UNLOGGED TABLE u (a int PRIMARY KEY); INSERT INTO u VALUES (1); VACUUM""")
    row = '1\t{"k": 1}\tA@b\n'
    assert "--trust" in load(tools, data, "t", "--defer-indexes", "-", input=row, status=2).stderr
    assert "--defer-indexes" in load(tools, data, "t", "--trust", "-", input=row, status=2).stderr
    options = ("--trust", "--defer-indexes", "-")
    assert '"t_a_check"' in load(tools, data, "t", *options, input="-" + row, status=2).stderr
    report = load(tools, data, "t", *options, input=row).stdout.splitlines()
    assert [line for line in report if line.startswith("skipped")] == [
        f"skipped the {rule} of public.t" for rule in (
            'constraint "mail_check" of domain public.mail', 'CHECK constraint "odd"',
            'trigger "audit"')]
    load(tools, data, "u", "-", input="2\n")
    invalid = "SELECT count(*) FROM pg_index WHERE NOT indisvalid;"
    queries = """SET enable_seqscan = off; SELECT a FROM t WHERE j @> '{"k": 1}';
                 SELECT a FROM t WHERE md5(m) = md5('A@b'); SELECT max(a) FROM u;"""
    with Server(release, data) as server:
        assert server.sql(invalid + queries) == "2\n1\n1\n2"
        server.sql("".join(line.split("run: ")[1] for line in report if "run: " in line))
        assert server.sql(invalid + queries) == "0\n1\n1\n2"
        assert_all_sound(server)
        server.crash()
    assert prepare(release, data, "INSERT INTO u VALUES (2); TABLE u") == "2"
