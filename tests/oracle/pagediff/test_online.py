"""pagediff --online finds nothing in healthy clusters under load, and finds what is wrong."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

import pytest

from harness import Server, give_to_server, make_directory
from harness.incident import archive_everything, archive_settings
from harness.process import as_server_user, environment
from pagediff_support import PAGE, flip, item_position, overwrite, report

SCHEMA = """
CREATE TABLE pgbench_branches (bid int PRIMARY KEY, bbalance int, filler char(88));
CREATE TABLE pgbench_accounts (aid int PRIMARY KEY, abalance int, filler char(84));
CREATE INDEX ON pgbench_accounts (abalance);
CREATE TABLE pgbench_history (id serial PRIMARY KEY, aid int, note text);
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
        DROP TABLE made_:client_id;""",
    "vacuum@2": """DELETE FROM pgbench_history
         WHERE id IN (SELECT id FROM pgbench_history FOR UPDATE SKIP LOCKED);
        VACUUM (SKIP_LOCKED) pgbench_history, pgbench_accounts, pg_class;""",
    "checkpoint@1": "CHECKPOINT",
}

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
def under_load(server, scratch):
    command = [server.release.bin / "pgbench", "-n", "-c2", "-T900", "-R60"]
    for name, script in SCRIPTS.items():
        (scratch / name.split("@")[0]).write_text(script)
        command += ["-f", scratch / name]
    with subprocess.Popen(as_server_user(command), env=environment(server.client_env), cwd="/",
                          stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as pgbench:
        try:
            server.wait_for("SELECT sum(abalance) > 50 FROM pgbench_accounts")
            yield
            alive = pgbench.poll() is None
        finally:
            pgbench.terminate()
        errors = pgbench.stderr.read().decode()
        assert alive and "abort" not in errors, errors


def assert_clean_runs(tools, pair, count):
    positions = set()
    for number in range(count):
        arguments = (pair.roots if number % 2 == 0 else
                     ("--check", pair.roots[number // 2 % 2]))
        summary = report(tools, "--online", *arguments, status=0).summary
        assert summary["pages"] > 2000
        positions.add(summary["notes"][0])
    assert len(positions) > 1, "the load never ran"


def test_it_is_clean_under_load_and_finds_one_changed_value(release, clusters, tools, scratch):
    usual = 20 if release.name == "18.6" else 4
    with running_pair(release, clusters, scratch) as pair, under_load(pair.primary, scratch):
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
