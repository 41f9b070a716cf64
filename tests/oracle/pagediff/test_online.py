"""pagediff --online finds nothing in healthy clusters under load, and finds what is wrong."""

import os
import re
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from harness import Server, give_to_server, make_directory
from harness.incident import archive_everything, archive_settings
from harness.process import as_server_user, environment
from pagediff_support import (PAGE, flip, forget_commit, item_position, overwrite, report,
                              with_little_space)

# Every run would read their catalogs, which take longer than the tables under load.
NO_TEMPLATES = """
ALTER DATABASE template0 IS_TEMPLATE false; DROP DATABASE template0;
ALTER DATABASE template1 IS_TEMPLATE false; DROP DATABASE template1;
"""

SCHEMA = NO_TEMPLATES + """
CREATE SEQUENCE ddl_rounds; CREATE SEQUENCE vacuum_rounds;
CREATE TABLE pgbench_branches (bid int PRIMARY KEY, bbalance int, filler char(88));
CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, abalance int, filler char(84));
CREATE INDEX ON pgbench_accounts (abalance);
CREATE TABLE pgbench_history (id serial PRIMARY KEY, aid int, note text);
ALTER TABLE pgbench_history ALTER note SET STORAGE EXTERNAL;
CREATE INDEX ON pgbench_history USING gin ((ARRAY[aid]));
CREATE TABLE cold (id int PRIMARY KEY, note text);
INSERT INTO pgbench_branches VALUES (1, 0);
INSERT INTO pgbench_accounts SELECT g, 0, '' FROM generate_series(1, 20000) g;
INSERT INTO cold SELECT g, 'value ' || g FROM generate_series(1, 1000) g;
VACUUM FREEZE;
"""

SCRIPTS = {
    "rows@100": r"""\set aid random(1, 20000)
        BEGIN;
        UPDATE pgbench_accounts SET abalance = abalance + 1 WHERE aid = :aid;
        SELECT FROM pgbench_branches FOR KEY SHARE;
        INSERT INTO pgbench_history (aid, note) VALUES (:aid, repeat(md5(':aid'), :aid % 100));
        END;""",
    "ddl@2": """CREATE TABLE made_:client_id AS SELECT g, ARRAY[g] a FROM generate_series(1, 500) g;
        CREATE INDEX ON made_:client_id (g);
        CREATE INDEX ON made_:client_id USING gin (a);
        VACUUM FULL made_:client_id;
        TRUNCATE made_:client_id;
        DROP TABLE made_:client_id;
        SELECT nextval('ddl_rounds');""",
    "vacuum@2": """DELETE FROM pgbench_history
         WHERE id IN (SELECT id FROM pgbench_history FOR UPDATE SKIP LOCKED);
        VACUUM (SKIP_LOCKED) pgbench_history, pgbench_accounts, pg_class;
        SELECT nextval('vacuum_rounds');""",
    "checkpoint@1": "CHECKPOINT",
}

RATE = 150  # Transactions a second.

# With so few buffers, pages reach the files all the time, as in a large database.
SMALL = {"shared_buffers": "1MB"}


@dataclass
class Pair:
    primary: Server
    standby: Server
    cold: str

    @property
    def roots(self):
        return self.primary.data, self.standby.data


@contextmanager
def running_pair(release, clusters, scratch):
    data = clusters.create(scratch / "primary", checksums=release.major % 2 == 1)
    with Server(release, data, SMALL) as primary:
        primary.sql(SCHEMA)
        primary.client("pg_basebackup", "-D", scratch / "standby", "-R", "-c", "fast", "--no-sync")
        with Server(release, scratch / "standby", SMALL) as standby:
            yield Pair(primary, standby, primary.sql("SELECT pg_relation_filepath('cold')"))


@contextmanager
def under_load(server, scratch, scripts, has_begun):
    command = [server.release.bin / "pgbench", "-n", "-c2", "-T900", f"-R{RATE}"]
    for name, script in scripts.items():
        (scratch / name.split("@")[0]).write_text(script)
        command += ["-f", scratch / name]
    with subprocess.Popen(as_server_user(command), env=environment(server.client_env), cwd="/",
                          stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as pgbench:
        try:
            server.wait_for(has_begun)
            yield
            alive = pgbench.poll() is None
        finally:
            pgbench.terminate()
        errors = pgbench.stderr.read().decode()
        assert alive and "abort" not in errors, errors


def assert_clean_runs(tools, pair, count):
    """A comparison and a check of each side in turn, until the load has run DDL and VACUUM too."""
    def rounds():
        return [int(number) for number in pair.primary.sql(
            "SELECT d.last_value, v.last_value FROM ddl_rounds d, vacuum_rounds v").split("|")]

    before, number = rounds(), 0
    while number < count or any(now == then for now, then in zip(rounds(), before)):
        arguments = (pair.roots if number % 2 == 0 else
                     ("--check", pair.roots[number // 2 % 2]))
        if number % 8 in (1, 3):
            # Now few pages are in the WAL, and the server writes others while they are read.
            for server in (pair.primary, pair.standby):
                server.sql("CHECKPOINT")
        summary = report(tools, "--online", *arguments, status=0).summary
        print(summary["notes"], summary["unchecked"])
        assert summary["pages"] > 1000
        number += 1


def test_it_is_clean_under_load_and_finds_one_changed_value(release, clusters, tools, scratch):
    usual = 20 if release.name == "18.6" else 4
    with running_pair(release, clusters, scratch) as pair, under_load(
            pair.primary, scratch, SCRIPTS, "SELECT sum(abalance) > 50 FROM pgbench_accounts"):
        assert_clean_runs(tools, pair, int(os.environ.get("WALKIT_ONLINE_RUNS", usual)))
        file = pair.standby.data / pair.cold
        flip(file, item_position(file, 2, 7) + 30, 1)
        found = report(tools, "--online", *pair.roots)
        assert {(finding["relation"], finding["block"]) for finding in found.findings} == {
            ("postgres.public.cold", 2)}
        assert [finding["item"] for finding in found.findings if "a" in finding] == [7]
        overwrite(file, 2 * PAGE, bytes(PAGE))
        found = report(tools, "--online", "--check", pair.standby.data)
        assert [(finding["relation"], finding["block"]) for finding in found.findings] == [
            ("postgres.public.cold", 2)]


VARIED = NO_TEMPLATES + """
CREATE TABLE t (id int PRIMARY KEY, name text UNIQUE, n int, body text);
ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
CREATE PROCEDURE fill(low int, high int) LANGUAGE sql AS $$
    INSERT INTO t SELECT g, substr(md5(low::text), 1, 3) || repeat(md5(random()::text), 4), g,
                         repeat('x', 2500 * (g % 10 = 0)::int)
      FROM generate_series(low, high) g WHERE NOT EXISTS (SELECT FROM t WHERE id = g)
        ON CONFLICT DO NOTHING $$;
CALL fill(1, 10000);
CREATE INDEX ON t USING hash (n); CREATE INDEX ON t USING gin ((ARRAY[n % 500]));
CREATE INDEX ON t USING brin (n) WITH (pages_per_range = 2);
CREATE INDEX ON t USING gist (point(n, id));
CREATE TABLE queue (id serial, filler char(500));
VACUUM FREEZE;
"""

VARIED_SCRIPTS = {name: f"\\set id random(1, 10000)\n{script};" for name, script in {
    "rename@60": "UPDATE t SET name = repeat(md5(random()::text), 4), n = n + 7 WHERE id = :id",
    "toast@30": "UPDATE t SET body = repeat('y', 2600) WHERE id = :id / 10 * 10",
    "delete@6": """DELETE FROM t WHERE id IN (
        SELECT id FROM t WHERE id > :id ORDER BY id LIMIT 70 FOR UPDATE SKIP LOCKED)""",
    "insert@6": "CALL fill(:id, :id + 150)",
    "enqueue@10": "INSERT INTO queue (filler) SELECT '' FROM generate_series(1, 60)",
    "vacuum@2": """DELETE FROM queue WHERE id IN (SELECT id FROM queue FOR UPDATE SKIP LOCKED);
        VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) t, queue""",
    # Its rows get their hint bits after a checkpoint, with no WAL and no new LSN.
    "slow@1": """BEGIN;
        INSERT INTO queue (filler) SELECT '' FROM generate_series(1, 40);
        CHECKPOINT;
        \\sleep 100 ms
        END;
        SELECT count(*) FROM queue""",
}.items()}


def assert_clean_while_pages_change(server, check, count):
    """In so many runs, the server must have written pages before the check came to them."""
    for _ in range(300 * count):
        server.sql("CHECKPOINT")
        count -= bool(re.search(r"the server changed \d+ page", str(check().summary["notes"])))
        if count == 0:
            return
    pytest.fail("the server hardly wrote a page while the check ran")


@pytest.mark.one_release
def test_splits_vacuum_and_toast_cause_no_finding(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data, {"shared_buffers": "512kB"}) as server:
        server.sql(VARIED)
        with under_load(server, scratch, VARIED_SCRIPTS, "SELECT count(*) > 0 FROM queue"):
            assert_clean_while_pages_change(server, lambda: report(
                tools, "--online", "--check", "-R", "t", "-R", "queue", data, status=0), 5)


LARGE = NO_TEMPLATES + """
CREATE EXTENSION amcheck;
CREATE TABLE large (id int PRIMARY KEY, tag int, filler char(100)) WITH (fillfactor = 10);
INSERT INTO large SELECT g, g * 7919 % 50000, '' FROM generate_series(1, 48000) g;
CREATE INDEX large_tag ON large (tag);
VACUUM FREEZE;
"""

# It changes a tenth of the table's pages, and splits and cleans leaves all over the index.
LARGE_SCRIPTS = {
    "rows@200": r"""\set id random(1, 4800)
        \set tag random(1, 50000)
        UPDATE large SET tag = :tag WHERE id = :id;""",
    "vacuum@1": "VACUUM (SKIP_LOCKED, INDEX_CLEANUP ON) large",
    "checkpoint@50": "CHECKPOINT",  # So often that even a quick check meets a later page.
}


@pytest.mark.one_release
def test_a_busy_table_needs_no_copy_whether_sound_or_damaged(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data, SMALL) as server:
        server.sql(LARGE)
        file = data / server.sql("SELECT pg_relation_filepath('large')")

        def check(status):
            return report(with_little_space(tools, file.stat().st_size // 3), "--online", "--check",
                          "--memory=16MB", data, status=status)

        def set_ready(value):
            server.sql(f"UPDATE pg_index SET indisready = {value}"
                       " WHERE indexrelid = 'large_tag'::regclass")

        busy = "SELECT count(*) > 20 FROM large WHERE id <= 4800 AND tag <> id * 7919 % 50000"
        with under_load(server, scratch, LARGE_SCRIPTS, busy):
            assert_clean_while_pages_change(server, lambda: check(0), 1)
        set_ready(False)
        server.sql("UPDATE large SET tag = 25000 WHERE id = 30000")
        set_ready(True)
        server.client("psql", "-Xc", "SELECT bt_index_check('large_tag', true)", status=1)
        server.sql("CHECKPOINT")
        with under_load(server, scratch, LARGE_SCRIPTS, busy):
            found, = check(1).findings
            assert (found["relation"], found["row_count"]) == ("postgres.public.large_tag", 1)
            assert found["rows"][0]["columns"] == {"id": "30000"}
            overwrite(file, 7000 * PAGE, bytes(PAGE))
            assert check(1).blocks("lost_page") == {7000}


@pytest.mark.one_release
def test_what_only_several_passes_or_relations_show_is_found(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    with Server(release, data) as server:
        server.sql(NO_TEMPLATES + """
            CREATE TABLE t (id int PRIMARY KEY, body text);
            ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
            INSERT INTO t SELECT g, repeat('x', 3000 * (g = 7)::int) FROM generate_series(1, 900) g;
            CREATE TABLE diary AS SELECT generate_series(1, 900) id;
            VACUUM t; CHECKPOINT""")
        xid, diary, toast = server.sql("""
            SELECT xmin FROM t LIMIT 1; SELECT pg_relation_filepath('diary');
            SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 't'""").split()

        def only_finding(*options):
            finding, = report(tools, "--online", "--check", *options, data).findings
            return finding["relation"], finding["problem"]

        assert not report(tools, "--online", data, "--check", "-R", "t",
                          status=0).summary["unchecked"]
        status = (data / "pg_xact/0000").read_bytes()
        forget_commit(data, int(xid))
        for options in ([], ["--quick"]):
            assert only_finding(*options) == ("pg_xact/0000", "damaged_file")
        overwrite(data / "pg_xact/0000", 0, status)

        server.sql(f"""UPDATE pg_class SET relkind = 'r' WHERE oid = '{toast}'::regclass;
                       DELETE FROM {toast};
                       UPDATE pg_class SET relkind = 't' WHERE oid = '{toast}'::regclass;
                       VACUUM {toast}""")
        server.client("psql", "-Xc", "SELECT md5(body) FROM t", status=1)
        assert only_finding() == ("postgres.public.t", "broken_toast")

        server.sql("INSERT INTO diary VALUES (0)")
        (data / diary).unlink()
        assert only_finding("-R", "diary") == ("postgres.public.diary", "missing_file")
        server.crash()


@pytest.mark.one_release
def test_a_standby_that_lags_or_is_stopped_is_brought_forward(release, clusters, tools, scratch):
    with running_pair(release, clusters, scratch) as pair:
        pair.standby.sql("SELECT pg_wal_replay_pause()")
        pair.primary.sql("UPDATE cold SET note = 'new'; CHECKPOINT; DROP TABLE pgbench_history")
        tools.pagediff("--online", *reversed(pair.roots))
        pair.standby.stop()
        pair.primary.sql("DELETE FROM cold WHERE id < 50; VACUUM cold; CHECKPOINT")
        tools.pagediff("--online", *pair.roots)
        assert "--online" in tools.pagediff(*pair.roots, status=2).stderr
        assert "both primaries" in tools.pagediff("--online", pair.primary.data, pair.primary.data,
                                                  status=2).stderr


@pytest.mark.one_release
def test_what_it_needs_is_named(release, clusters, tools, scratch):
    archive = make_directory(scratch / "archive")
    data = clusters.create(scratch / "data")
    with Server(release, data, archive_settings(archive)) as server:
        server.sql("CHECKPOINT; CREATE TABLE t AS SELECT 1")
        needed = data / "pg_wal" / release.controldata(data)["Latest checkpoint's REDO WAL file"]
        archive_everything(server)
        server.sql("INSERT INTO t VALUES (2)")
        needed.rename(give_to_server(scratch) / "aside")
        error = tools.pagediff("--online", "--check", data, status=2).stderr
        assert "has recycled WAL" in error and "with -p" in error
        tools.pagediff("--online", "--check", data, "-p", archive)
        (scratch / "aside").rename(needed)
        server.sql("ALTER SYSTEM SET full_page_writes = off; SELECT pg_reload_conf()")
        server.wait_for("SELECT NOT current_setting('full_page_writes')::bool")
        server.sql("CHECKPOINT")
        assert "full_page_writes" in tools.pagediff("--online", "--check", data, status=2).stderr
