"""Single-user mode hands out oids below 16384, and what it makes is the user's all the same."""

import pytest

from harness import Server, copy_tree, recover
from pagediff_support import report
from walload_support import load

pytestmark = pytest.mark.one_release


def run_single_user(release, data, *statements):
    release.run("postgres", "--single", "-D", data, "-c", "exit_on_error=on", "postgres",
                input="\n".join(statements) + "\n")


def test_its_table_is_loaded(release, clusters, tools, scratch):
    data = clusters.create(scratch / "data")
    run_single_user(release, data, "CREATE TABLE t (a int, b text)",
                    "ALTER TABLE t ALTER b SET STORAGE EXTERNAL")
    load(tools, data, "t", "--freeze", "-", input=f"1\t{'x' * 9000}\n")
    with Server(release, data) as server:
        assert server.sql("SELECT tableoid < 16384, a, b = repeat('x', 9000) FROM t") == "t|1|t"


@pytest.mark.since(15)
def test_its_database_equals_the_standbys(release, clusters, tools, scratch):
    primary = clusters.create(scratch / "primary")
    standby = copy_tree(primary, scratch / "standby")
    run_single_user(release, primary, "CREATE DATABASE made STRATEGY wal_log")
    with Server(release, primary) as server:
        assert server.sql("SELECT oid < 16384 FROM pg_database WHERE datname = 'made'") == "t"
    end = release.controldata(primary)["Latest checkpoint location"]
    recover(release, standby, primary / "pg_wal", {"recovery_target_lsn": end})
    report(tools, primary, standby, status=0)
