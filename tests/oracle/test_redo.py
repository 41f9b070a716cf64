"""walreplay leaves the same bytes as the server's own recovery of the same base and WAL."""

import pytest

from record_coverage import note_records, record_types_in

ENGINES = pytest.mark.parametrize(
    "engine", [["-j", "1"], ["-j", "4"], ["-j", "4", "--memory", "16MB"]], ids=" ".join)


def assert_replays_as_the_server_did(workload, tools, scratch, engine):
    data = workload.copy_base(scratch / "data")
    tools.walreplay(*workload.replay_arguments(data), *engine)
    workload.assert_recovered(data)
    assert workload.release.controldata(data)["Latest checkpoint location"] == workload.end_lsn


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
@pytest.mark.parametrize("name, checksums", [("everything", False), ("random", True)])
def test_the_other_checksum_setting(workloads, name, checksums, tools, scratch):
    workload = workloads(name, checksums=checksums)
    assert_replays_as_the_server_did(workload, tools, scratch, ["-j", "4", "--memory", "16MB"])
