"""walreplay leaves the same bytes as the server's own recovery of the same base and WAL."""

import json
import re
from dataclasses import replace

import pytest

from harness import assert_same_logged_files, record_workload
from harness.random_sql import run_random_sql
from harness.workloads import SQL_FOLDER
from record_coverage import note_records, record_types_in

SMALL = ["-j", "4", "--memory", "16MB"]
ENGINES = pytest.mark.parametrize("engine", [["-j", "1"], ["-j", "4"], SMALL], ids=" ".join)


def assert_replays_as_the_server_did(workload, tools, scratch, engine):
    data = workload.copy_base(scratch / "data")
    tools.walreplay(*workload.replay_arguments(data), *engine)
    workload.assert_recovered(data)
    control = workload.release.controldata(data)
    assert control["Latest checkpoint location"] == workload.end_lsn
    if control["Data page checksum version"] != "0":
        report = workload.release.run("pg_checksums", "--check", "-D", data).stdout
        assert re.search(r"Blocks scanned: +[1-9]\d{3}", report), report


@ENGINES
def test_everything_sql(release, workloads, tools, scratch, engine):
    workload = workloads("everything")
    assert_replays_as_the_server_did(workload, tools, scratch, engine)
    note_records("test_everything_sql", release, record_types_in(
        release, "-p", workload.wal, "-s", workload.start_lsn, "-e", workload.end_lsn))


@ENGINES
@pytest.mark.parametrize("name", ["random", "pgbench"])
def test_concurrent_clients(workloads, name, tools, scratch, engine):
    assert_replays_as_the_server_did(workloads(name), tools, scratch, engine)


@pytest.mark.one_release
def test_records_longer_than_a_window(release, clusters, tools, scratch):
    step = ("SELECT FROM pg_logical_emit_message(true, 'p', repeat('x', 17 << 20));"
            " INSERT INTO t SELECT generate_series(1, 3000);")
    workload = record_workload(release, clusters.create(scratch / "new"), scratch / "workload",
                               lambda server, _: server.sql("CREATE TABLE t (n int);" + 2 * step))
    assert_replays_as_the_server_did(workload, tools, scratch, SMALL)


@pytest.mark.one_release
def test_random_sql_with_checksums(workloads, tools, scratch):
    assert_replays_as_the_server_did(workloads("random", checksums=True), tools, scratch, SMALL)


@pytest.mark.one_release
def test_random_sql_with_wal_log_hints(release, clusters, tools, scratch):
    """The setting decides whether VISIBLE gives the heap page a new LSN."""
    cluster = clusters.create(scratch / "new",
                              settings={"wal_log_hints": "on", "deadlock_timeout": "5ms"})
    workload = record_workload(release, cluster, scratch / "workload",
                               lambda server, _: run_random_sql(server, seed=1, steps=40))
    # As with checksums, the server then drops some changes to the free space map.
    assert_replays_as_the_server_did(replace(workload, checksums=True), tools, scratch, SMALL)


@pytest.mark.one_release
def test_a_second_run_repeats_what_the_server_repeats(release, clusters, tools, scratch):
    """Both start again at the last checkpoint, which shows in the maps if no images reset them."""
    stops = []

    def script(server, _):
        server.sql("CHECKPOINT")
        run_random_sql(server, seed=2, clients=2, steps=120)
        stops.append(server.sql("SELECT pg_current_wal_insert_lsn()"))
        server.sql("UPDATE counters SET hits = 0")

    cluster = clusters.create(scratch / "new",
                              settings={"full_page_writes": "off", "deadlock_timeout": "5ms"})
    workload = record_workload(release, cluster, scratch / "workload", script)
    ours, theirs = workload.copy_base(scratch / "ours"), workload.copy_base(scratch / "theirs")
    for target in (*stops, workload.end_lsn):
        workload.recover(theirs, {"recovery_target_lsn": target})
        tools.walreplay(*workload.replay_arguments(ours), "--target-lsn", target)
        assert_same_logged_files(theirs, ours, checksums=False)


@pytest.mark.one_release
def test_everything_sql_among_checkpoints(release, clusters, tools, scratch):
    """Rare records meet page images here. With no checksums, the free space maps count too."""
    cluster = clusters.create(scratch / "new", settings={"track_commit_timestamp": "on"})
    script = (SQL_FOLDER / "everything.sql").read_text()
    workload = record_workload(
        release, cluster, scratch / "workload",
        lambda server, folder: server.sql(script, variables={"tsdir": folder, "ckpt": "on"}))
    assert_replays_as_the_server_did(workload, tools, scratch, SMALL)

    # An image takes the place of a record's lists, which JSON must not show as empty.
    lines = tools.waldump("-p", workload.wal, "-r", "Btree", "--json").stdout.splitlines()
    vacuums = [json.loads(line) for line in lines if '"type":"VACUUM"' in line]
    assert {record["blocks"][0]["image"] is None for record in vacuums} == {True, False}
    for record in vacuums:
        if record["blocks"][0]["image"]:
            assert record["fields"]["deleted"] is None
        else:
            assert len(record["fields"]["deleted"]) == record["fields"]["deleted_count"]
