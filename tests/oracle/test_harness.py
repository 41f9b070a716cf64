"""The oracle itself: its workloads hold what they promise, and its comparison can fail."""

import re

import pytest

from harness import Server, copy_tree, logged_file_differences, logged_files

MANAGERS = {
    "everything": "XLOG Transaction Storage CLOG Database Tablespace MultiXact RelMap Standby Heap2"
                  " Heap Btree Hash Gin Gist Sequence SPGist BRIN CommitTs ReplicationOrigin"
                  " Generic LogicalMessage",
    "random": "XLOG Transaction Storage MultiXact Standby Heap2 Heap Btree Hash Gin Gist Sequence"
              " SPGist BRIN Generic",
    "pgbench": "XLOG Transaction Storage Standby Heap2 Heap Btree",
}


@pytest.mark.parametrize("name", MANAGERS)
def test_a_workload_reaches_its_resource_managers(release, workloads, name):
    workload = workloads(name)
    statistics = release.waldump("-z", "-p", workload.wal, "-s", workload.start_lsn,
                                 "-e", workload.end_lsn).stdout
    assert set(re.findall(r"^(\w+) +[1-9]", statistics, re.M)) >= set(MANAGERS[name].split())


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


@pytest.mark.one_release
def test_the_comparison_overlooks_only_the_search_hint(workloads, scratch):
    reference = workloads("random").recovered
    copy = copy_tree(reference, scratch / "copy")
    fsm = next(name for name in logged_files(copy, checksums=False) if name.endswith("_fsm"))

    flip(copy / fsm, 24)
    assert logged_file_differences(reference, copy, checksums=False) == []

    flip(copy / fsm, 28)
    flip(copy / "global/1262", 24)
    (copy / "pg_xact/0000").rename(copy / "pg_xact/0001")
    differences = logged_file_differences(reference, copy, checksums=False)
    assert [line.split(":")[0] for line in differences] == [
        fsm, "global/1262", "pg_xact/0000", "pg_xact/0001"]


@pytest.mark.one_release
def test_a_server_is_stopped_when_its_test_fails(release, clusters, scratch):
    data = clusters.create(scratch / "data")
    with pytest.raises(AssertionError, match="division by zero"):
        with Server(release, data) as server:
            server.sql("SELECT 1 / 0")
    assert not (data / "postmaster.pid").exists()
